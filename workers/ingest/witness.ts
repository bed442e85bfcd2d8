import { isFailing, pairKeyOf } from '../../protocol/model/error-pair.js';
import { type EventDetails, keptMessage, keptTraceId } from '../../protocol/model/evidence.js';
import { seriesOf, slotOf } from '../messages/changes.js';
import type { FromWorker } from '../messages/port.js';
import type { SampledEvent } from '../messages/sampled-event.js';
import { Key } from '../store/key.js';
import type { SlotTable } from '../store/slot-table.js';
import type { Slots } from '../store/slots.js';
import type { Sink } from './sinks/sink.js';

/** How a worker's second goes as it takes more events. */
const enum Taken {
  /** Below this, it takes every failing event. From here on, a meter rests after one until the main thread wakes it. */
  Busy = 20,
  /** From here on, it takes one event for each API and error. */
  Flooded = 500,
  /** From here on, it takes none. */
  Most = 5000,
}

/** While it is busy, events without an acknowledgement wait this long, so that many share a message. */
const POST_EVERY_MS = 100;

export interface WitnessOptions {
  readonly eventsMetric: string;
  readonly apiLabel: string;
  readonly keepsSamples?: boolean;
  readonly keepsMessages?: boolean;
}

/**
 * Takes events of failing meters as samples, a bounded number in a second, and sends them to the main thread.
 *
 * A reader asks `Slots.isSampleDue` after each write, which is all that most lines cost. If so, it calls `consider`.
 */
export class Witness {
  readonly isOn: boolean;
  private readonly slots: Slots;
  private readonly eventsKey: Key;
  /** In this second. */
  private taken = 0;
  private readonly floodedPairs = new Set<string>();
  private missed = 0;
  private unsent: SampledEvent[] = [];

  constructor(
    table: SlotTable,
    private readonly options: WitnessOptions,
    private readonly post: (message: FromWorker) => void,
  ) {
    this.isOn = options.keepsSamples === true;
    this.slots = table.slots;
    this.eventsKey = new Key(table.memory).setMetric(options.eventsMetric);
  }

  /** Returns the labels of the series if an event that added `count` to it is to be given to `take`. */
  consider(slot: number, count: number, sink: Sink): string | undefined {
    const { slots } = this;
    if (this.taken >= Taken.Busy && sink.holdsEventOf(slot)) return undefined;
    const isMeter = slots.hasKey(slots.metricOf(slot), this.eventsKey) && slots.shapeOf(slot).kind === 'counter';
    const labelText = this.isOn && isMeter ? slots.keyText(slot) : undefined;
    if (labelText === undefined || !isFailing(labelText)) slots.neverSample(slot);
    // A count of 0 only makes the meter.
    else if (count === 0) return undefined;
    else if (this.admits(labelText)) return labelText;
    else slots.rest(slot);
    return undefined;
  }

  /** Whether this second has room for an event of a failing meter. If so, it must be given to `take`. */
  admits(labelText: string): boolean {
    if (this.taken < Taken.Flooded) return true;
    if (this.taken >= Taken.Most) {
      this.missed++;
      return false;
    }
    const pair = pairKeyOf(labelText, this.options.apiLabel);
    if (this.floodedPairs.has(pair)) return false;
    this.floodedPairs.add(pair);
    return true;
  }

  /** `slot` is 0 if the meter does not exist. `line` is borrowed, and only tells the sink who sent it. */
  take(slot: number, labelText: string, count: number, details: EventDetails, sink: Sink, line?: Buffer): void {
    if (this.taken++ === 0) setTimeout(() => this.endSecond(), 1000).unref();
    const event: SampledEvent = {
      series: slot && seriesOf(this.slots, slot),
      labelText,
      count,
      timeMs: Date.now(),
      sender: '',
      traceId: keptTraceId(details.traceId),
      message: this.options.keepsMessages ? keptMessage(details.message) : '',
    };
    sink.takeEvent(event, line);
  }

  /** For a sink, once the event has counted. It is posted soon, or at the next `flush`. */
  confirm(event: SampledEvent, sender: string | null): void {
    const isBusy = this.taken >= Taken.Busy;
    if (isBusy && event.series !== 0) this.slots.rest(slotOf(event.series));
    if (this.unsent.push({ ...event, sender: sender ?? '' }) > 1) return;
    if (isBusy) setTimeout(() => this.flush(), POST_EVERY_MS).unref();
    else queueMicrotask(() => this.flush());
  }

  flush(): void {
    if (this.unsent.length + this.missed === 0) return;
    this.post({ type: 'samples', events: this.unsent, missed: this.missed });
    [this.unsent, this.missed] = [[], 0];
  }

  private endSecond(): void {
    this.taken = 0;
    this.floodedPairs.clear();
    this.flush();
  }
}
