// tap's reporter, followed by one line of totals that a script can read.
import { components } from '@tapjs/reporter';
import { useApp } from 'ink';
import { createElement, Fragment, useLayoutEffect } from 'react';

/** Counts the tests at the top of each file. A file that crashes, times out or has no test counts as a failure. */
function printTotals(files) {
  let [passed, failed, skipped] = [0, 0, 0];
  for (const { file, results } of files) {
    const failures = results.filter(({ ok }) => !ok).length;
    const skips = results.filter(({ ok, skip }) => ok && skip).length;
    passed += results.length - failures - skips;
    skipped += skips;
    failed += failures || Number(!file.results?.ok || results.length === 0);
  }
  process.stdout.write(`\n${skipped ? `${skipped} skipped\n` : ''}${passed} passed, ${failed} failed\n`);
  if (failed) process.exitCode = 1;
}

/** tap's `base` reporter without the parts that it redraws after every assertion. */
export default function Reporter(props) {
  const report = useApp();
  useLayoutEffect(() => {
    const files = [];
    props.test.on('spawn', (file) => {
      const results = [];
      file.parser.on('assert', (result) => results.push(result));
      files.push({ file, results });
    });
    process.on('exit', () => {
      // The report is drawn once more as it ends, so end it first.
      report.exit();
      printTotals(files);
    });
  }, []);
  const log = createElement(components.Log, { ...props, includeTests: true });
  return createElement(Fragment, null, log, createElement(components.ResultDetailList, props));
}
