import { DEFAULT_API_LABEL, DEFAULT_EVENTS_METRIC, readEvent } from '../lines/json-event.js';
import { MAX_COUNTER_STEP, MAX_KEY_BYTES, MAX_LABELS } from '../model/limits.js';
import { isReservedLabel } from '../model/names.js';
import { Refusal } from '../model/refusal.js';

/** What the daemon adds to a meter's key, under its default names. */
const FIXED_KEY_BYTES = DEFAULT_EVENTS_METRIC.length + DEFAULT_API_LABEL.length + 'error'.length;

/** One series, with its line in the open batch. */
export class Meter {
  /** The sum of its marks in the open batch. */
  count = 0;
  /** A whole sum below this leaves the line as long as it is. 0 makes the next mark measure it. */
  ceiling = 0;
  /** 0 while it is not in the open batch. */
  lineBytes = 0;
  /** Of the line without its count. */
  readonly fixedBytes: number;

  /** `head` is its line up to the count. */
  constructor(readonly head: string) {
    this.fixedBytes = Buffer.byteLength(head) + '}\n'.length;
  }

  lineBytesAt(count: number): number {
    return this.fixedBytes + String(count).length;
  }

  set(count: number, lineBytes: number): void {
    this.count = count;
    this.lineBytes = lineBytes;
    this.ceiling = Number.isInteger(count) ? Math.min(10 ** (lineBytes - this.fixedBytes), MAX_COUNTER_STEP) : 0;
  }

  /** Leaves the open batch. */
  takeLine(): string {
    const line = `${this.head}${this.count}}\n`;
    this.count = this.ceiling = this.lineBytes = 0;
    return line;
  }
}

export interface Mark {
  /** The same text for every spelling of the same meter. */
  readonly head: string;
  readonly count: number;
}

/** Refuses what a daemon would refuse on sight. */
export function readMark(fields: Record<'api' | 'error' | 'count' | 'labels', unknown>): Mark | Refusal {
  if (fields.labels instanceof Map) return new Refusal('bad_value', '"labels" must be a plain object, not a Map');
  const event = readEvent(fields);
  if (event instanceof Refusal) return event;
  const { api, error, count } = event;
  if (count > MAX_COUNTER_STEP) return new Refusal('bad_value', 'a count may be 2^48 at most');
  const labels = [...event.labels].sort(([a], [b]) => (a < b ? -1 : 1));
  if (labels.length + 2 > MAX_LABELS) return new Refusal('too_large', `a mark may have ${MAX_LABELS - 2} labels`);
  if (labels.some(([name]) => isReservedLabel(name))) {
    return new Refusal('reserved_label', 'labels named __* or meterd_overflow are reserved');
  }
  if (FIXED_KEY_BYTES + Buffer.byteLength(api + error + labels.flat().join('')) > MAX_KEY_BYTES) {
    return new Refusal('too_large', `name and labels may take ${MAX_KEY_BYTES} bytes at most`);
  }
  const line = JSON.stringify({ api, error, labels: labels.length > 0 ? Object.fromEntries(labels) : undefined });
  return { head: `${line.slice(0, -1)},"count":`, count };
}
