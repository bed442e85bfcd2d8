import { Reframer } from '../../../../protocol/lines/reframer.js';
import { NEWLINE } from '../../../../protocol/wire/bytes.js';
import type { LogInput } from '../../log-input.js';
import type { Pipeline } from '../../pipeline.js';
import type { BatchSink } from '../../sinks/batch-sink.js';

/** Takes the blocks of one body through the pipeline into a batch. It copies only the lines that span blocks. */
export class BatchReader {
  /** The pieces of a line whose end has not come yet. */
  private unfinished: Buffer[] = [];
  private lineNumber = 1;

  constructor(
    private readonly pipeline: Pipeline,
    readonly batch: BatchSink,
    private readonly log?: LogInput,
    private readonly reframer = new Reframer(),
  ) {}

  /** `block` must not change until `end`. */
  push(block: Buffer): void {
    this.take(this.reframer.push(block));
  }

  end(): BatchSink {
    this.take(this.reframer.end());
    this.finishLine();
    return this.batch;
  }

  private take(text: Buffer): void {
    if (text.length === 0) return;
    const end = text[text.length - 1] === NEWLINE ? text.length : text.lastIndexOf(NEWLINE) + 1;
    let start = 0;
    if (end > 0 && this.unfinished.length > 0) {
      start = text.indexOf(NEWLINE) + 1;
      this.unfinished.push(text.subarray(0, start));
      this.finishLine();
    }
    if (start < end) this.feed(partOf(text, start, end));
    if (end < text.length) this.unfinished.push(partOf(text, end, text.length));
  }

  private finishLine(): void {
    const { unfinished } = this;
    if (unfinished.length === 0) return;
    this.feed(unfinished.length === 1 ? unfinished[0] : Buffer.concat(unfinished));
    this.unfinished = [];
  }

  private feed(lines: Buffer): void {
    const { pipeline, batch } = this;
    pipeline.enter(this.lineNumber);
    try {
      batch.lines += pipeline.feed(lines, batch, this.log);
    } finally {
      this.lineNumber = pipeline.leave();
    }
  }
}

function partOf(text: Buffer, start: number, end: number): Buffer {
  return end - start === text.length ? text : text.subarray(start, end);
}
