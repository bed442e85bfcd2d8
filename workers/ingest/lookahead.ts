import { Cached, ENTRIES, likelyEntry } from './key-table.js';
import type { LineScanner } from './line-scanner.js';
import { VALUES } from './line-values.js';

const enum Line {
  ValueAt,
  ValueEnd,
  Next,
  Hash,
  ValueCount,
  Entry,
  Words = 8,
  Max = 32,
}

const entries = ENTRIES;
const values = VALUES;
const likely = likelyEntry;
const lines = new Int32Array(Line.Max * Line.Words);
const firstValues = new Float64Array(Line.Max);

/**
 * With thousands of series, a look-up waits for memory three times in a row: for the table, the entry and the lane.
 * This scans some lines ahead and reads each of the three for all of them in a tight loop, so that the waits overlap.
 */
export class Lookahead {
  /** Whatever was read. It is kept only so that the compiler keeps the reads. */
  checksum = 0;
  private index = 0;
  private count = 0;

  constructor(
    private readonly scanner: LineScanner,
    private readonly lane: Int32Array,
  ) {}

  /** Does what the scanner's `scan` does. Call it for each line up to `end`, in order. */
  scan(start: number, end: number): void {
    if (this.index === this.count) this.fill(start, end);
    const { scanner } = this;
    const line = this.index++;
    const at = line * Line.Words;
    if (lines[at + Line.ValueCount] > 1) return scanner.scan(start);
    scanner.start = start;
    scanner.valueAt = lines[at + Line.ValueAt];
    scanner.valueEnd = lines[at + Line.ValueEnd];
    scanner.next = lines[at + Line.Next];
    scanner.hash = lines[at + Line.Hash];
    scanner.valueCount = lines[at + Line.ValueCount];
    values[0] = firstValues[line];
  }

  /** Forgets the lines ahead. */
  reset(): void {
    this.index = this.count;
  }

  private fill(start: number, end: number): void {
    const { scanner, lane } = this;
    let count = 0;
    for (let next = start | 0; next < end && count < Line.Max; count++) {
      const at = count * Line.Words;
      scanner.scan(next);
      lines[at + Line.ValueAt] = scanner.valueAt;
      lines[at + Line.ValueEnd] = scanner.valueEnd;
      lines[at + Line.Next] = next = scanner.next;
      lines[at + Line.Hash] = scanner.hash;
      lines[at + Line.ValueCount] = scanner.valueCount;
      firstValues[count] = values[0];
    }
    const last = count * Line.Words;
    let checksum = 0;
    for (let at = 0; at < last; at += Line.Words) lines[at + Line.Entry] = likely(lines[at + Line.Hash]);
    for (let at = 0; at < last; at += Line.Words) {
      const entry = lines[at + Line.Entry];
      // An entry with its key lies on two or three cache lines.
      checksum ^= entries[entry + 12] ^ entries[entry + 24];
      lines[at + Line.Entry] = entries[entry + Cached.Cell];
    }
    for (let at = 0; at < last; at += Line.Words) checksum ^= lane[lines[at + Line.Entry] << 1];
    this.checksum = checksum & 0xff;
    this.index = 0;
    this.count = count;
  }
}
