import { accessSync, constants, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { MeterdError, messageOf } from '../../protocol/model/error.js';
import { print } from './print.js';
import { type Plan, readPlan } from './tune/plan.js';
import { plot } from './tune/plot.js';
import { recommend } from './tune/recommendation.js';
import { ScratchDaemon } from './tune/scratch-daemon.js';
import { TABLE_HEAD, tableRow } from './tune/table.js';
import { type Trial, TrialRunner } from './tune/trial.js';

/** The daemon is warmed up first, or the first setting would be measured on code that V8 has not yet optimised. */
const WARM_UP_MS = 3000;

export async function run(args: string[]): Promise<number> {
  const plan = readPlan(args);
  checkWritable(plan.plotFile);
  const title = `Events a second: ${plan.rate}; producers: ${plan.producers}; meters: ${plan.meters}`;
  const trials = await sweep(plan, title);
  const { trial, advice } = recommend(trials, plan.maxP99Ms);
  process.stdout.write(`\n${advice}\n`);
  writeFileSync(plan.plotFile, plot(title, trials, trial));
  print(`The plot is in ${plan.plotFile}`);
  return trial ? 0 : 1;
}

async function sweep(plan: Plan, title: string): Promise<Trial[]> {
  const load = { rate: plan.rate, producers: plan.producers, meters: plan.meters };
  // A signal's default action would skip the `exit` handler that removes the scratch daemon.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(1));
  const daemon = await ScratchDaemon.start(plan.parentFolder, [`--workers=${plan.workers}`]);
  const runner = new TrialRunner(plan.threads);
  const trials: Trial[] = [];
  try {
    process.stdout.write(`${title}\n\n${TABLE_HEAD}\n`);
    const warmUpMs = Math.min(WARM_UP_MS, 2 * plan.durationMs);
    await runner.run([daemon], { ...load, durationMs: warmUpMs, options: { lingerMs: 0 } });
    for (const batchSize of plan.batchSizes) {
      for (const lingerMs of plan.lingersMs) {
        const durationMs = Math.max(plan.durationMs, 10 * lingerMs);
        const trial = await runner.run([daemon], { ...load, durationMs, options: { lingerMs, batchSize } });
        trials.push(trial);
        print(tableRow(trial));
      }
    }
  } finally {
    await runner.close();
    await daemon.stop();
  }
  return trials;
}

/** This is called before the sweep, so that a mistyped path does not waste a long measurement. */
function checkWritable(path: string): void {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) throw new Error('it is a folder');
    accessSync(stats ? path : dirname(path), constants.W_OK);
  } catch (cause) {
    throw new MeterdError('usage', `--plot: cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
