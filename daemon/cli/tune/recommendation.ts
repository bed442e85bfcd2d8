import { figure } from './table.js';
import type { Trial } from './trial.js';

/** Two runs of one setting differ by about this much, so a smaller saving is no reason to wait longer. */
const CPU_TOLERANCE = 1.1;

export interface Recommendation {
  readonly trial: Trial | undefined;
  readonly advice: string;
}

/** Picks the setting that costs the daemon the least CPU among those that are quick enough, or else the quickest. */
export function recommend(trials: readonly Trial[], maxP99Ms: number): Recommendation {
  const sound = trials.filter((trial) => trial.fault === undefined).sort((a, b) => a.p99Ms - b.p99Ms);
  if (sound.length === 0) {
    return { trial: undefined, advice: 'No setting carried this load. Try longer lingers, or a lower rate.' };
  }
  const quick = sound.filter((trial) => trial.p99Ms <= maxP99Ms);
  const leastCpu = Math.min(...quick.map((trial) => trial.cpuPercent));
  const trial = quick.find(({ cpuPercent }) => cpuPercent <= leastCpu * CPU_TOLERANCE) ?? sound[0];
  const reason =
    quick.length > 0
      ? `Of the settings with a p99 within ${maxP99Ms} ms, none costs the daemon clearly less.`
      : `No setting had a p99 within ${maxP99Ms} ms; this one came nearest.`;
  const cost = `${figure(trial.cpuPercent)}% of a core, p99 ${figure(trial.p99Ms)} ms`;
  const setting = `{ lingerMs: ${trial.lingerMs}, batchSize: ${trial.batchSize} }`;
  return { trial, advice: `Recommended: ${setting} (${cost})\n${reason}` };
}
