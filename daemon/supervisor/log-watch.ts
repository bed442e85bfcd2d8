import type { Logger } from 'pino';
import type { HealthProblem } from '../../protocol/api/web-port.js';
import type { LogFormats } from '../../protocol/logs/format.js';
import type { Row } from '../../protocol/model/row.js';
import { LogStat, logStat, type Stats } from '../../workers/store/stats.js';
import { metric, type Values } from '../telemetry/own-metrics.js';

/** So many skipped lines with no request among them are suspect. A format that has worked may meet a long quiet spell. */
const MANY_AT_FIRST = 100;
const MANY_LATER = 1000;
/** A format that has had no line for this long is no longer costing data. */
const SILENCE_MS = 10 * 60_000;
const TICK_MS = 1000;

/** The lines that a format has skipped since its last request. */
interface SkippedRun {
  /** The format's totals before the run. */
  readonly requests: number;
  readonly skippedBefore: number;
  length: number;
  grewAtMs: number;
  isLogged: boolean;
}

/** Reports the log lines that were skipped, and warns of a format that skips them all. */
export class LogWatch {
  private readonly runs = new Map<string, SkippedRun>();
  private readonly examples = new Map<string, string>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly stats: Stats,
    private readonly formats: () => LogFormats,
    private readonly log: Logger,
  ) {}

  /** Takes a line that a worker has skipped. A daemon that never skips one has nothing to watch. */
  noteSkipped(format: string, line: string): void {
    this.examples.set(format, line);
    this.timer ??= setInterval(() => this.update(), TICK_MS).unref();
    this.update();
  }

  rows(): Row[] {
    const skipped: Values = this.formats().names.map((format, number) => [
      { format },
      this.total(number, LogStat.Skipped),
    ]);
    return metric('meterd_log_lines_skipped_total', 'Log lines that told of no request.', skipped);
  }

  /** The line itself stays out, because anyone who may scrape may read the health. */
  problems(): HealthProblem[] {
    this.update();
    return [...this.runs]
      .filter(([, run]) => isLong(run) && performance.now() - run.grewAtMs < SILENCE_MS)
      .map(([format, { length }]) => ({
        code: 'log_lines_skipped',
        message: `The log format ${format} has skipped all of its last ${length} lines. The daemon's log shows one: try it with "meterd explain --format ${format}".`,
      }));
  }

  private update(): void {
    for (const [number, format] of this.formats().names.entries()) {
      const [requests, skipped] = [this.total(number, LogStat.Requests), this.total(number, LogStat.Skipped)];
      let run = this.runs.get(format);
      if (run?.requests !== requests) {
        run = { requests, skippedBefore: requests === 0 ? 0 : skipped, length: 0, grewAtMs: 0, isLogged: false };
        this.runs.set(format, run);
      }
      if (skipped - run.skippedBefore > run.length) run.grewAtMs = performance.now();
      run.length = skipped - run.skippedBefore;
      const line = this.examples.get(format);
      if (!isLong(run) || run.isLogged || line === undefined) continue;
      run.isLogged = true;
      const advice = `try it with: meterd explain --format ${format} LINE`;
      this.log.warn({ format, lines: run.length, line, advice }, 'a log format has skipped all of many lines');
    }
  }

  private total(number: number, stat: LogStat): number {
    return this.stats.total(logStat(number, stat));
  }
}

function isLong({ requests, length }: SkippedRun): boolean {
  return length >= (requests === 0 ? MANY_AT_FIRST : MANY_LATER);
}
