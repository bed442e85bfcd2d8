import { codeOf, messageOf } from '../../../../protocol/model/error.js';

const MAX_REMEMBERED = 10_000;
const REFUSALS_PER_MINUTE = 20;
const MINUTE_MS = 60_000;

/** What the follower tells its user. It runs for months, so a lasting trouble is told once and refusals are limited. */
export class Notices {
  accepted = 0;
  refused = 0;
  skipped = 0;
  private readonly told = new Set<string>();
  private trouble: string | undefined;
  private minute = { startMs: -Infinity, named: 0, unnamed: 0 };

  constructor(readonly say: (text: string) => void) {}

  once(text: string): void {
    if (this.told.has(text)) return;
    if (this.told.size >= MAX_REMEMBERED) this.told.clear();
    this.told.add(text);
    this.say(`warning: ${text}`);
  }

  /** A file that has just moved is no trouble: the next scan finds it. */
  unreadable(path: string, error: unknown): void {
    if (codeOf(error) !== 'ENOENT') this.once(`cannot read ${path}: ${messageOf(error)}; trying again`);
  }

  lost(text: string): void {
    this.say(`lost: ${text}`);
  }

  retrying(trouble: string): void {
    if (trouble !== this.trouble) this.say(`${trouble}; trying again`);
    this.trouble = trouble;
  }

  recovered(): void {
    if (this.trouble !== undefined) this.say('sending again');
    this.trouble = undefined;
  }

  /** Notes `count` refused lines, of which `texts` describe the first. */
  refusals(count: number, texts: readonly string[], nowMs: number): void {
    if (nowMs - this.minute.startMs >= MINUTE_MS) {
      this.endMinute();
      this.minute = { startMs: nowMs, named: 0, unnamed: 0 };
    }
    const named = texts.slice(0, REFUSALS_PER_MINUTE - this.minute.named);
    for (const text of named) this.say(text);
    this.refused += count;
    this.minute.named += named.length;
    this.minute.unnamed += count - named.length;
  }

  endMinute(): void {
    if (this.minute.unnamed > 0) this.say(`${this.minute.unnamed} more lines were refused`);
    this.minute.unnamed = 0;
  }
}
