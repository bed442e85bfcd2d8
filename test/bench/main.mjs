// The benchmarks. docs/performance.md gives their method, and `--help` their options.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { findProgram } from '../support/programs.mjs';
import { chart } from './chart.mjs';
import { stealWatch } from './kernel.mjs';
import { forgetLoads } from './load.mjs';
import { describeMachine } from './machine.mjs';
import { options, refuse, USAGE } from './options.mjs';
import { Report } from './report.mjs';

/** Each is a module in sections/ with `about`, `run(report)`, and perhaps the programs that it `needs`. */
const SECTIONS = [
  'traffic',
  'rules',
  'logs',
  'udp',
  'rate',
  'features',
  'http',
  'otlp',
  'journal',
  'memory',
  'streams',
  'limit',
  'million',
  'pauses',
  'page',
  'workers',
  'client',
];

const sectionNamed = (name) => import(`./sections/${name}.mjs`);

async function runSection(report, name) {
  const { about, needs = [], run } = await sectionNamed(name);
  const [started, missing] = [performance.now(), needs.filter((program) => !findProgram(program))];
  report.print(`### ${about}`);
  if (missing.length > 0) return report.print(`Skipped: needs ${missing.join(' and ')}.`);
  const stolen = stealWatch();
  try {
    await run(report);
  } catch (error) {
    report.faults++;
    report.print(`FAILED: ${error.message}`);
    console.error(error);
  }
  report.endSection();
  forgetLoads();
  const seconds = Math.round((performance.now() - started) / 1000);
  report.print(`This took ${seconds} s, of which the machine's host withheld ${Math.round(100 * stolen())}%.`);
}

async function runAll(names) {
  const report = new Report();
  report.print(describeMachine());
  if (options.quick) report.print('This is a quick run: its figures and verdicts mean nothing.');
  for (const name of names) await runSection(report, name);
  const { verdicts, faults } = report;
  report.print(`Targets: ${verdicts.met} met, ${verdicts.MISSED} missed. Wrong counts and failed sections: ${faults}.`);
  if (options.out) {
    // npm runs a script in the package's folder, and tells where the user was.
    const folder = resolve(process.env.INIT_CWD ?? '.', options.out);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'results.md'), `${report.markdown.trimEnd()}\n`);
    if (report.chart.length > 0)
      writeFileSync(join(folder, 'cpu-per-event.svg'), chart('CPU per event in ns (less is better)', report.chart));
  }
  process.exitCode = faults > 0 ? 1 : 0;
}

// Through `exit`, whose handlers end the peers and remove their folders.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const unknown = options.sections.find((name) => !SECTIONS.includes(name));
if (unknown) refuse(`There is no section "${unknown}", only ${SECTIONS.join(', ')}.`);
else if (options.help) console.log(USAGE);
else if (options.list) for (const name of SECTIONS) console.log(name.padEnd(10) + (await sectionNamed(name)).about);
else if (process.platform !== 'linux') refuse('The benchmarks read /proc, so they need Linux.');
else await runAll(options.sections.length > 0 ? options.sections : SECTIONS);
