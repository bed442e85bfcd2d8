import { AppendBuffer } from '../../../../protocol/wire/append-buffer.js';
import { eachLine } from '../../line-cutter.js';
import type { PendingBatch } from './state.js';

/** The lines of the pending batch. One body serves all batches in turn. */
export class BatchBody {
  /** The places that could not be read again after a restart, and are blank. */
  readonly gaps: { path: string; start: number; end: number }[] = [];
  private readonly lines = AppendBuffer.ofSize(0);
  private readonly parts: { path: string; end: number }[] = [];

  get bytes(): Buffer {
    return this.lines.contents();
  }

  clear(): void {
    this.gaps.length = this.lines.length = this.parts.length = 0;
  }

  add(path: string, lines: Buffer): void {
    this.lines.append(lines);
    this.parts.push({ path, end: this.lines.length });
  }

  /** Returns the file of a line. Lines are counted from 1 at the byte `from`. */
  pathOf(from: number, line: number): string {
    let at = from;
    for (const { length } of eachLine(this.bytes.subarray(from))) {
      if (--line <= 0) break;
      at += length + 1;
    }
    return (this.parts.find(({ end }) => at < end) ?? this.parts[0]).path;
  }
}

export function describeRanges({ ranges }: PendingBatch): string {
  const named = ranges.slice(0, 10).map(({ path, from, to }) => `${path} (bytes ${from} to ${to})`);
  return named.join(', ') + (ranges.length > named.length ? ` and ${ranges.length - named.length} more files` : '');
}
