import { once } from 'node:events';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { resolveOptions } from '../../../protocol/client/options.js';
import type { Trigger } from '../../../protocol/client/stats.js';
import { quantileMs } from './latencies.js';
import type { Load, LoadResult } from './load.js';
import type { LoadCommand } from './load-thread.js';
import type { DaemonTotals, ScratchDaemon } from './scratch-daemon.js';

const BUSY_UTILIZATION = 0.9;
const LEAST_SHARE_OF_RATE = 0.95;

/** A trial holds what was measured for one pair of linger and batch size. */
export interface Trial {
  readonly lingerMs: number;
  readonly batchSize: number;
  readonly requestsPerSecond: number;
  readonly eventsPerRequest: number;
  readonly bytesPerRequest: number;
  /** This is the CPU time of all daemons together, in percent of one core. */
  readonly cpuPercent: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  /** This is the most frequent reason for which batches were closed. */
  readonly trigger: Trigger;
  /** If the setting did not carry the load, this says why. */
  readonly fault: string | undefined;
  /** If true, the threads that make the load were saturated, and the latencies include waiting for them. */
  readonly isLoadBusy: boolean;
}

/** Runs loads against daemons. Its threads last from one trial to the next, so that their code stays optimised. */
export class TrialRunner {
  private readonly threads: Worker[];

  constructor(threads: number) {
    this.threads = Array.from({ length: threads }, () => new Worker(join(__dirname, 'load-thread.js')));
  }

  async run(daemons: readonly ScratchDaemon[], load: Load): Promise<Trial> {
    const threads = this.threads.slice(0, load.producers);
    const options = { ...load.options, urls: daemons.map((daemon) => daemon.url) };
    const askAll = (commandFor: (index: number) => LoadCommand): Promise<LoadResult[]> =>
      Promise.all(threads.map((thread, index) => ask(thread, commandFor(index))));

    await askAll((index) => {
      const producers = Math.ceil((load.producers - index) / threads.length);
      return { ...load, options, producers, rate: (load.rate * producers) / load.producers };
    });
    const before = await readAll(daemons);
    const startMs = performance.now();
    const results = await askAll(() => 'measure');
    const seconds = (performance.now() - startMs) / 1000;
    const after = await readAll(daemons);
    await askAll(() => 'close');
    const used = { cpuSeconds: after.cpuSeconds - before.cpuSeconds, events: after.events - before.events };
    return summarize(load, results, used, seconds);
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map((thread) => thread.terminate()));
  }
}

async function readAll(daemons: readonly ScratchDaemon[]): Promise<DaemonTotals> {
  const readings = await Promise.all(daemons.map((daemon) => daemon.read()));
  return readings.reduce((a, b) => ({ cpuSeconds: a.cpuSeconds + b.cpuSeconds, events: a.events + b.events }));
}

async function ask(thread: Worker, command: LoadCommand): Promise<LoadResult> {
  thread.postMessage(command);
  const [reply] = (await once(thread, 'message')) as [LoadResult];
  return reply;
}

function summarize(load: Load, results: readonly LoadResult[], used: DaemonTotals, seconds: number): Trial {
  const sum = (of: (result: LoadResult) => number): number => results.reduce((total, result) => total + of(result), 0);
  const [marks, requests] = [sum((result) => result.marks), sum((result) => result.requests)];
  const batches = (trigger: Trigger): number => sum((result) => result.batches[trigger]);
  const latencies = results.map((result) => result.latencies);
  const { lingerMs, batchSize } = resolveOptions(load.options);
  const rate = (marks * 1000) / load.durationMs;
  let fault: string | undefined;
  if (used.events !== marks) fault = `the daemon counted ${used.events} of ${marks} events`;
  else if (rate < load.rate * LEAST_SHARE_OF_RATE) fault = `only ${Math.round(rate)} events a second could be made`;
  return {
    lingerMs,
    batchSize,
    requestsPerSecond: requests / seconds,
    eventsPerRequest: sum((result) => result.events) / requests,
    bytesPerRequest: sum((result) => result.bytes) / requests,
    cpuPercent: (100 * used.cpuSeconds) / seconds,
    p50Ms: quantileMs(latencies, 0.5),
    p99Ms: quantileMs(latencies, 0.99),
    trigger: (['linger', 'size', 'memory', 'flush'] as const).reduce((a, b) => (batches(b) > batches(a) ? b : a)),
    fault,
    isLoadBusy: results.some((result) => result.utilization > BUSY_UTILIZATION),
  };
}
