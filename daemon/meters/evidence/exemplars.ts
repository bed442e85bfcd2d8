import type { Exemplar } from '../../../protocol/model/evidence.js';
import { generationOf, slotOf } from '../../../workers/messages/changes.js';
import type { Slots } from '../../../workers/store/slots.js';

interface KeptExemplar extends Exemplar {
  readonly generation: number;
  isPushed: boolean;
}

/** The latest trace id of each failing meter. They are not stored. */
export class Exemplars {
  /** By ref, the oldest first. */
  private readonly latest = new Map<number, KeptExemplar>();

  constructor(private readonly slots: Pick<Slots, 'isAlive'>) {}

  of(ref: number): Exemplar | undefined {
    return this.find(ref);
  }

  /** Like `of`, but gives each exemplar once. */
  takeUnpushed(ref: number): Exemplar | undefined {
    const exemplar = this.find(ref);
    if (!exemplar || exemplar.isPushed) return undefined;
    exemplar.isPushed = true;
    return exemplar;
  }

  /** `series` is as `seriesOf` packs it. */
  set(series: number, { traceId, value, timeMs }: Exemplar): void {
    const ref = slotOf(series);
    // Prometheus refuses an exemplar that is not later than the series' last.
    timeMs = Math.max(timeMs, (this.find(ref)?.timeMs ?? 0) + 1);
    this.latest.delete(ref);
    this.latest.set(ref, { traceId, value, timeMs, generation: generationOf(series), isPushed: false });
  }

  remove(ref: number): void {
    this.latest.delete(ref);
  }

  /** Drops the oldest beyond `count`, and says whether there were any. */
  shrinkTo(count: number): boolean {
    const { latest } = this;
    if (latest.size <= count) return false;
    for (const ref of latest.keys()) if (latest.delete(ref) && latest.size <= count) break;
    return true;
  }

  private find(ref: number): KeptExemplar | undefined {
    const exemplar = this.latest.get(ref);
    return exemplar && this.slots.isAlive(ref, exemplar.generation) ? exemplar : undefined;
  }
}
