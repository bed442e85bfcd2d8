import { promisify } from 'node:util';
import { gunzipSync, gzip } from 'node:zlib';
import { eventsInLine } from './batch-line.js';

/** This estimates the memory that a batch takes beside its body: its objects and the allocator's overhead. */
export const BATCH_OVERHEAD_BYTES = 768;
const NEWLINE = 10;

export interface BatchFacts {
  /** Batches are numbered from 1 as they are opened. A merged batch covers a range of these serials. */
  readonly firstSerial: number;
  readonly lastSerial: number;
  /** For a batch that was read from a file, this is the number of its first line there. Otherwise it starts at 1. */
  readonly firstLine: number;
  readonly lineCount: number;
  readonly openedAtMs: number;
  readonly deadlineMs: number;
}

/** A batch is the body of one request. It holds whole lines, each with its newline. */
export class Batch {
  /** This is the size of the body before compression. */
  readonly sizeBytes: number;
  isCompressed = false;
  attempts = 0;
  /** This is when the batch last left the queue. */
  sentAtMs = 0;

  constructor(
    public body: Buffer,
    readonly facts: BatchFacts,
    /** This is the sum of the lines' `count`. It is 0 for lines that were read from a file. */
    readonly events = 0,
  ) {
    this.sizeBytes = body.length;
  }

  static merge(batches: readonly Batch[]): Batch {
    if (batches.length === 1) return batches[0];
    const sum = (of: (batch: Batch) => number): number => batches.reduce((total, batch) => total + of(batch), 0);
    const body = Buffer.allocUnsafeSlow(sum((batch) => batch.sizeBytes));
    let offset = 0;
    for (const batch of batches) offset += batch.body.copy(body, offset);
    const { lastSerial } = batches[batches.length - 1].facts;
    const facts = { ...batches[0].facts, lastSerial, lineCount: sum((batch) => batch.facts.lineCount) };
    const events = sum((batch) => batch.events);
    const merged = new Batch(body, facts, events);
    merged.attempts = batches[0].attempts;
    return merged;
  }

  get heldBytes(): number {
    return this.body.length + BATCH_OVERHEAD_BYTES;
  }

  /** The compressed body takes the place of the plain one, which is seldom needed again. */
  async compress(): Promise<void> {
    this.body = ownCopy(await promisify(gzip)(this.body, { level: 1 }));
    this.isCompressed = true;
  }

  plainBody(): Buffer {
    return this.isCompressed ? gunzipSync(this.body) : this.body;
  }

  /** Returns the events of the lines with these numbers, which start at 1. */
  eventsIn(lines: readonly number[]): number {
    const texts = this.plainBody().toString().split('\n');
    return lines.reduce((sum, line) => sum + eventsInLine(texts[line - 1] ?? ''), 0);
  }

  /** Cuts the batch into two halves. It must have at least two lines. */
  split(): Batch[] {
    const body = this.plainBody();
    const { firstLine, lineCount } = this.facts;
    const headLines = lineCount >> 1;
    let cut = 0;
    for (let line = 0; line < headLines; line++) cut = body.indexOf(NEWLINE, cut) + 1;
    const half = (bytes: Buffer, facts: Partial<BatchFacts>): Batch => {
      const texts = this.events > 0 ? bytes.toString().split('\n') : [];
      const events = texts.reduce((sum, text) => sum + eventsInLine(text), 0);
      return new Batch(ownCopy(bytes), { ...this.facts, ...facts }, events);
    };
    return [
      half(body.subarray(0, cut), { lineCount: headLines }),
      half(body.subarray(cut), { firstLine: firstLine + headLines, lineCount: lineCount - headLines }),
    ];
  }
}

/** Copies `bytes` out of a larger buffer, which would otherwise stay in memory without counting toward any limit. */
function ownCopy(bytes: Buffer): Buffer {
  const copy = Buffer.allocUnsafeSlow(bytes.length);
  bytes.copy(copy);
  return copy;
}
