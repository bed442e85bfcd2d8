import { readEvent } from '../lines/json-event.js';
import { MAX_COUNTER_STEP, MAX_KEY_BYTES, MAX_LABELS } from '../model/limits.js';
import { DEFAULT_API_LABEL, DEFAULT_EVENTS_METRIC, isReservedLabel } from '../model/names.js';
import { Refusal } from '../model/refusal.js';

/** The limit on a series' size also covers the metric's name and two label names, assumed here to be the defaults. */
const FIXED_KEY_BYTES = DEFAULT_EVENTS_METRIC.length + DEFAULT_API_LABEL.length + 'error'.length;

/** A meter is one series. It has at most one line in the open batch, into which its marks are summed. */
export class Meter {
  /** This is the sum of the meter's marks in the open batch. */
  count = 0;
  /** An integer sum below this needs no more digits, so the line keeps its size. At 0, each mark measures the line. */
  ceiling = 0;
  /** This is 0 while the meter has no line in the open batch. */
  lineBytes = 0;
  /** This is the size of the line without the digits of its count. */
  readonly fixedBytes: number;

  /** `head` is the meter's JSON line up to the value of `count`. */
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

  /** Returns the finished line, and resets the meter for the next batch. */
  takeLine(): string {
    const line = `${this.head}${this.count}}\n`;
    this.count = this.ceiling = this.lineBytes = 0;
    return line;
  }
}

export interface Mark {
  /** This is the JSON line up to the value of `count`. It is the same however the labels were ordered or spelled. */
  readonly head: string;
  readonly count: number;
}

/** Checks the arguments of a mark, and refuses what any daemon would refuse, whatever series it holds. */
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
