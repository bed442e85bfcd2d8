import { MAX_REJECTS, type Reason, type Refusal } from '../../../protocol/model/refusal.js';
import type { Sink, Unexplained } from '../sinks/sink.js';
import { InboxAt } from './inbox.js';

/**
 * Holds back refused lines in the inbox for a sink that shows only the latest. To hand a line over costs more than to scan
 * it, so those that later ones push out are only counted, as all are in a flood. The first of each reason in a datagram is
 * handed over even then, because it may be all that its sender has sent.
 */
export class HeldRefusals {
  /** A ring, and for each of its places where the line starts and ends. */
  private readonly refusals: (Refusal | Unexplained)[] = [];
  private readonly bounds = new Int32Array(2 * MAX_REJECTS);
  private added = 0;
  /** For each reason, the latest datagram whose first such line was handed over. */
  private readonly sampledDatagrams = new Map<Reason, number>();

  constructor(private readonly inbox: Buffer) {}

  hold(refusal: Refusal | Unexplained, start: number, end: number, sink: Sink): void {
    if (this.added === 0 && sink.isFloodedWithRefusals) return this.sample(refusal, start, end, sink);
    const { refusals, bounds } = this;
    const place = this.added % MAX_REJECTS;
    if (this.added++ >= MAX_REJECTS) this.sample(refusals[place], bounds[2 * place], bounds[2 * place + 1], sink);
    refusals[place] = refusal;
    bounds[2 * place] = start;
    bounds[2 * place + 1] = end;
  }

  /** Call it before the inbox changes, and before the sink is given another refusal. The lines get no numbers. */
  release(sink: Sink): void {
    for (let i = Math.max(this.added - MAX_REJECTS, 0); i < this.added; i++) {
      const place = i % MAX_REJECTS;
      sink.reject(this.refusals[place], this.inbox.subarray(this.bounds[2 * place], this.bounds[2 * place + 1]), 0);
    }
    this.added = 0;
    if (this.sampledDatagrams.size > 0) this.sampledDatagrams.clear();
  }

  private sample(refusal: Refusal | Unexplained, start: number, end: number, sink: Sink): void {
    const { reason } = refusal;
    const datagram = Math.floor((start - InboxAt.Start) / InboxAt.Stride);
    if (this.sampledDatagrams.get(reason) === datagram) return sink.countRefusals(reason, 1);
    this.sampledDatagrams.set(reason, datagram);
    sink.reject(refusal, this.inbox.subarray(start, end), 0);
  }
}
