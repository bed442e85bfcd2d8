import type { FromWorker } from '../messages/port.js';
import { LogStat, logStat, type Stats } from '../store/stats.js';
import type { LogInput } from './log-input.js';
import type { LogPath } from './log-path.js';

const EXAMPLE_EVERY_MS = 1000;
const MAX_EXAMPLE_CHARS = 256;

/** Adds what became of log lines to the daemon's own counts, and now and then shows the main thread a skipped one. */
export class LogTally {
  /** By the format's number. */
  private readonly nextExampleMs: number[] = [];

  constructor(
    private readonly logs: LogPath,
    private readonly stats: Stats,
    private readonly post: (message: FromWorker) => void,
  ) {}

  /** Takes the input's notes, and clears them. */
  collect(input: LogInput): void {
    const { format, requests, skipped, skippedLine } = input;
    if (requests + skipped === 0) return;
    const number = this.logs.readers.formats.names.indexOf(format);
    if (skipped > 0 && performance.now() >= (this.nextExampleMs[number] ?? 0)) {
      this.nextExampleMs[number] = performance.now() + EXAMPLE_EVERY_MS;
      const line = skippedLine.slice(0, MAX_EXAMPLE_CHARS).toWellFormed();
      this.post({ type: 'skipped', format, line: skippedLine.length > MAX_EXAMPLE_CHARS ? `${line}…` : line });
    }
    this.stats.add(logStat(number, LogStat.Requests), requests);
    this.stats.add(logStat(number, LogStat.Skipped), skipped);
    input.requests = input.skipped = 0;
    input.skippedLine = '';
  }
}
