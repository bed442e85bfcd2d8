import { Refusal } from '../../../protocol/model/refusal.js';
import { type BadMessage, SLICE_BYTES } from '../../../protocol/otlp/limits.js';
import type { PartialSuccess } from '../../../protocol/otlp/replies.js';
import type { ByteRange, WireReader } from '../../../protocol/otlp/wire-reader.js';
import type { Slots } from '../../store/slots.js';
import type { BatchSink } from '../sinks/batch-sink.js';
import { remarksOf } from '../sinks/sink.js';

const MAX_NAME_CHARS = 100;
/** A slice also ends after this many spans, points or groups of them, which may take two bytes each. */
const SLICE_STEPS = 2048;

/** What one reading of an OTLP request has gathered. To the sink, each point and each request's span is a line. */
export class ExportBatch {
  /** Spans that are no events of a meter, and points without a value. */
  skipped = 0;
  /** Whether the request would count again if it came again. */
  needsDigest = false;
  /** For the services whose meters come from spans: how many requests their server spans stand for. */
  readonly spanCounts = new Map<string, number>();
  /** For such services, the `tally` of the points that count their requests. */
  readonly tallied = new Map<string, number>();
  /** Why nothing of the request may count. */
  fault: BadMessage | undefined;
  private steps = 0;
  private sliceStart = 0;
  private firstRefusal = '';
  private lastListed: { refusal: Refusal; subject: string } | undefined;

  constructor(readonly sink: BatchSink) {}

  get partialSuccess(): PartialSuccess | undefined {
    const { rejected } = this.sink;
    return rejected > 0 ? { rejected, message: `${this.firstRefusal} (meterd's /v1/rejects has more)` } : undefined;
  }

  /** Counts a step of the reading, and returns whether a pause is due. */
  endsSlice({ at }: WireReader): boolean {
    if (++this.steps < SLICE_STEPS && at - this.sliceStart < SLICE_BYTES) return false;
    [this.steps, this.sliceStart] = [0, at];
    return true;
  }

  tallyOf(service: string): number {
    if (!this.tallied.has(service)) this.tallied.set(service, this.tallied.size + 1);
    return this.tallied.get(service)!;
  }

  /** Tells the sink if a slot is an overflow series', or is 0 because a rule has dropped the series. */
  noteSlot(slots: Slots, slot: number): void {
    const remarks = remarksOf(slot !== 0 && slots.isOverflow(slot), slot === 0, 0, false);
    if (remarks) this.sink.remark(remarks);
  }

  /** A run of refusals for one metric and one cause is listed once, so that the list has room for others. */
  refuse(refusal: Refusal, service: string, what: 'metric' | 'span', wire: WireReader, name: ByteRange): void {
    const { sink, lastListed } = this;
    if (!sink.wantsRefusedLine) return sink.countRefusals(refusal.reason, 1);
    const subject = `service=${quote(service)} ${what}=${quote(wire.excerpt(name, MAX_NAME_CHARS))}`;
    if (lastListed?.subject === subject && lastListed.refusal.message === refusal.message) {
      return sink.countRefusals(refusal.reason, 1);
    }
    this.lastListed = { refusal, subject };
    this.firstRefusal ||= `${subject}: ${refusal.message}`;
    // The subject stands in place of a line, so no part of it is the culprit.
    sink.reject(new Refusal(refusal.reason, refusal.message), Buffer.from(subject), 0);
  }
}

function quote(name: string): string {
  return JSON.stringify(name.slice(0, MAX_NAME_CHARS));
}
