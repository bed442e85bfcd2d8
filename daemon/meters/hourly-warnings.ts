import type { Logger } from 'pino';

const PAUSE_MS = 3_600_000;

/** Warns of a bound that stays met: each message at most once an hour. Messages must be fixed texts. */
export class HourlyWarnings {
  private readonly warnedAtMs = new Map<string, number>();

  constructor(private readonly log: Logger) {}

  warn(fields: object, message: string): void {
    if (performance.now() - (this.warnedAtMs.get(message) ?? -Infinity) < PAUSE_MS) return;
    this.warnedAtMs.set(message, performance.now());
    this.log.warn(fields, message);
  }
}
