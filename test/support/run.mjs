// Runs the test files given, or all of them, each in a process of its own, and ends with one line of totals.
import { spawn } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';

const FILE_TIMEOUT_SECONDS = 240;
const given = process.argv.slice(2);
const files = (
  given.length ? given : ['crash', 'e2e', 'workers', 'daemon', 'protocol', 'project'].map((name) => `test/${name}`)
).flatMap((path) =>
  statSync(path).isDirectory()
    ? readdirSync(path, { recursive: true })
        .filter((name) => name.endsWith('.test.mjs'))
        .sort()
        .map((name) => join(path, name))
    : [path],
);
const totals = { passed: 0, failed: 0, skipped: 0 };

async function run(file) {
  const started = performance.now();
  const env = { ...process.env, TAP_TIMEOUT: String(FILE_TIMEOUT_SECONDS) };
  const child = spawn(process.execPath, ['--import', 'tsx', file], {
    env,
    timeout: (FILE_TIMEOUT_SECONDS + 10) * 1000,
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const status = await new Promise((resolve) => child.on('close', resolve));

  const results = output.match(/^(not )?ok \d+.*$/gm) ?? [];
  const skips = results.filter((line) => / # SKIP/.test(line));
  const failures = results.filter((line) => line.startsWith('not ok')).length;
  const failed = failures || (status !== 0 || results.length === 0 ? 1 : 0);
  totals.passed += results.length - skips.length - failures;
  totals.skipped += skips.length;
  totals.failed += failed;
  if (failed) console.log(output.replace(/^ +ok \d+.*\n/gm, ''));
  console.log(`${failed ? 'FAIL' : 'ok  '} ${file} (${((performance.now() - started) / 1000).toFixed(1)} s)`);
  for (const line of skips) console.log(`     ${line.replace(/^ok \d+ - /, '')}`);
}

const runners = Array.from({ length: Math.min(availableParallelism() + 1, 4) }, async () => {
  while (files.length) await run(files.shift());
});
await Promise.all(runners);
console.log(`${totals.passed} passed, ${totals.failed} failed${totals.skipped ? `, ${totals.skipped} skipped` : ''}`);
process.exitCode = totals.failed ? 1 : 0;
