import type { Logger } from 'pino';
import type { RecordSink } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';
import { isFailing, pairKeyOf } from '../../../protocol/model/error-pair.js';
import { generationOf, seriesOf, slotOf } from '../../../workers/messages/changes.js';
import type { SampledEvent } from '../../../workers/messages/sampled-event.js';
import type { SlotTable } from '../../../workers/store/slot-table.js';
import type { Coordinator } from '../../commit/coordinator.js';
import type { RecordKeeper } from '../../commit/record-keeper.js';
import { HourlyWarnings } from '../hourly-warnings.js';
import type { SpareMemory } from '../spare-memory.js';
import { ErrorPairs, MAX_PAIRS } from './error-pairs.js';
import { Exemplars } from './exemplars.js';
import { SampleRecords } from './sample-records.js';
import { SampleStore } from './sample-store.js';
import { Waker } from './waker.js';

/** There may be one exemplar for so many bytes that samples may take. */
const BYTES_PER_EXEMPLAR = 1024;
/** A span can come minutes before the histogram that makes its meter. Its sample waits for one or two of these. */
const ORPHAN_CHECK_MS = 5 * 60_000;

export interface EvidenceOptions {
  readonly apiLabel: string;
  readonly keepsSamples: boolean;
  readonly keepsMessages: boolean;
}

/** Keeps what shows how meters fail: samples of their events, their exemplars, and a log line for each new error. */
export class Evidence implements RecordKeeper {
  readonly samples = new SampleStore();
  readonly exemplars: Exemplars;
  private readonly pairs: ErrorPairs;
  private readonly waker: Waker;
  private readonly warnings: HourlyWarnings;
  private isRestoring = true;
  /** Whether some span has come before the histogram that makes its meter. */
  private hasEarlySpans = false;

  /** Construct it before the journal is restored, so that it sees the restored meters appear. */
  constructor(
    private readonly coordinator: Pick<Coordinator, 'series' | 'register'>,
    private readonly table: Pick<SlotTable, 'slots' | 'top'>,
    readonly options: EvidenceOptions,
    private readonly spare: SpareMemory,
    log: Logger,
  ) {
    const { series } = coordinator;
    this.exemplars = new Exemplars(table.slots);
    this.pairs = new ErrorPairs(series, options.apiLabel, log);
    this.waker = new Waker(table);
    this.warnings = new HourlyWarnings(log);
    series.watch({ shown: (ref) => this.noteShown(ref), removed: (ref) => this.noteRemoved(ref) });
    coordinator.register(this);
  }

  get storedBytes(): number {
    return this.samples.bytes;
  }

  /** Meters that appear from here on are new. */
  start(): void {
    this.isRestoring = false;
    setInterval(() => this.tick(performance.now()), 1000).unref();
    setInterval(() => this.removeOrphans(Date.now() - ORPHAN_CHECK_MS), ORPHAN_CHECK_MS).unref();
  }

  /** Takes what a worker has sampled. `missed` counts the events for which it had no room. */
  add(events: readonly SampledEvent[], missed: number): void {
    for (const event of events) {
      const { series, traceId, count, timeMs } = event;
      const slot = slotOf(series);
      if (slot !== 0 && !this.table.slots.isAlive(slot, generationOf(series))) continue;
      const isKept = this.samples.offer(pairKeyOf(event.labelText, this.options.apiLabel), event);
      if (slot === 0) this.hasEarlySpans = true;
      if (slot !== 0 && isKept) this.waker.noteSample(slot);
      if (slot !== 0 && traceId !== '') this.exemplars.set(series, { traceId, value: count, timeMs });
    }
    if (missed > 0) this.warnings.warn({ missed }, 'so many errors came in one second that some got no sample');
    this.giveWay();
  }

  tick(nowMs: number): void {
    this.pairs.checkUnused();
    if (!this.options.keepsSamples) return;
    this.waker.tick(nowMs);
    this.giveWay();
  }

  /** Removes the samples of pairs that have no meter, and were last sampled before the Unix time `beforeMs`. */
  removeOrphans(beforeMs: number): void {
    for (const [key, samples] of this.samples.byPair) {
      const { timeMs, labelText } = samples.at(-1)!;
      if (timeMs < beforeMs && !this.pairs.has(labelText)) this.samples.removePair(key);
    }
  }

  restore(snapshot: Snapshot): void {
    const { apiLabel, keepsSamples, keepsMessages } = this.options;
    for (const sample of SampleRecords.read(snapshot)) {
      this.samples.restore(pairKeyOf(sample.labelText, apiLabel), sample, keepsMessages);
    }
    if (keepsSamples) this.removeOrphans(Infinity);
    else this.samples.shrinkTo(0);
    this.giveWay();
  }

  sweep(journal: RecordSink | undefined): Iterable<void> {
    return this.samples.writeChanges(journal);
  }

  copyTo(segment: RecordSink): Iterable<void> {
    return this.samples.copyTo(segment);
  }

  private noteShown(ref: number): void {
    const labelText = this.failingLabelsOf(ref);
    if (labelText === undefined) return;
    if (!this.pairs.add(ref, labelText, this.isRestoring)) {
      const message = 'there are too many errors to follow: further ones are not logged, and lose their samples';
      this.warnings.warn({ limit: MAX_PAIRS }, message);
    }
    if (!this.hasEarlySpans) return;
    const samples = this.samples.byPair.get(pairKeyOf(labelText, this.options.apiLabel));
    const early = samples?.findLast((each) => each.labelText === labelText && each.traceId !== '');
    if (early && !this.exemplars.of(ref)) this.exemplars.set(seriesOf(this.table.slots, ref), { ...early, value: 1 });
  }

  private noteRemoved(ref: number): void {
    const labelText = this.failingLabelsOf(ref);
    if (labelText === undefined) return;
    this.exemplars.remove(ref);
    if (this.pairs.remove(ref, labelText)) this.samples.removePair(pairKeyOf(labelText, this.options.apiLabel));
  }

  private failingLabelsOf(ref: number): string | undefined {
    const { series } = this.coordinator;
    const labelText = series.isMeter(ref) ? series.labelText(ref) : undefined;
    return labelText !== undefined && isFailing(labelText) ? labelText : undefined;
  }

  private giveWay(): void {
    const maxBytes = this.spare.forSamples;
    const hasShrunk = [this.samples.shrinkTo(maxBytes), this.exemplars.shrinkTo(maxBytes / BYTES_PER_EXEMPLAR)];
    if (!hasShrunk.includes(true)) return;
    const message = 'the oldest samples or exemplars are dropped, for lack of memory: see --limits.max-memory';
    this.warnings.warn({ maxBytes: Math.floor(maxBytes) }, message);
  }
}
