import type { RecordSink } from '../../../protocol/journal/records.js';
import type { SampledEvent } from '../../../workers/messages/sampled-event.js';
import { type KeptSample, SampleRecords } from './sample-records.js';

export const SAMPLE_EVERY_MS = 10_000;
/** The first and the latest four. */
const SAMPLES_PER_PAIR = 5;
/** What a sample and a pair take in memory besides their texts. */
const [SAMPLE_BYTES, PAIR_BYTES] = [200, 280];

/** The samples of each failing (API, error) pair, which a `key` from `pairKeyOf` names. */
export class SampleStore {
  /** About what they take in memory, which is more than in the journal. */
  bytes = 0;
  /** The pair that was sampled longest ago comes first, and so does a pair's oldest sample. */
  readonly byPair = new Map<string, KeptSample[]>();
  private readonly records = new SampleRecords();
  private lastNumber = 0;

  /** Keeps the event if its pair's sample is due, and says whether it was. A trace id is always worth one that has none. */
  offer(key: string, { timeMs, labelText, sender, traceId, message }: SampledEvent): boolean {
    const latest = this.byPair.get(key)?.at(-1);
    const isDue = !latest || Math.abs(timeMs - latest.timeMs) >= SAMPLE_EVERY_MS;
    if (!isDue && (traceId === '' || latest.traceId !== '')) return false;
    const number = this.lastNumber + 1;
    const sample = { number, timeMs, labelText, sender, traceId, message, isStored: false, isDropped: false };
    this.records.add(sample);
    this.put(key, sample);
    return true;
  }

  /** Takes over a sample of the journal. They must come oldest first. */
  restore(key: string, sample: KeptSample, keepsMessage: boolean): void {
    if (!keepsMessage && sample.message !== '') {
      sample.message = '';
      this.records.add(sample);
    }
    this.put(key, sample);
  }

  removePair(key: string): void {
    const samples = this.byPair.get(key);
    if (!samples) return;
    for (const sample of samples) this.drop(sample);
    this.byPair.delete(key);
    this.bytes -= PAIR_BYTES + bytesOf(key);
  }

  /** Drops the pairs that were sampled longest ago, and says whether it had to. */
  shrinkTo(maxBytes: number): boolean {
    if (this.bytes <= maxBytes) return false;
    for (const key of this.byPair.keys()) {
      this.removePair(key);
      if (this.bytes <= maxBytes) break;
    }
    return true;
  }

  writeChanges(journal: RecordSink | undefined): Iterable<void> {
    return this.records.writeChanges(journal);
  }

  copyTo(segment: RecordSink): Iterable<void> {
    return this.records.write([...this.byPair.values()].flat(), (sample) => !sample.isDropped, segment);
  }

  private put(key: string, sample: KeptSample): void {
    // Unlike `push`, this reserves no spare room, which would take more than the sample.
    const samples = (this.byPair.get(key) ?? []).concat(sample);
    if (!this.byPair.delete(key)) this.bytes += PAIR_BYTES + bytesOf(key);
    this.byPair.set(key, samples);
    if (samples.length > SAMPLES_PER_PAIR) this.drop(samples.splice(1, 1)[0]);
    this.bytes += sampleBytes(sample);
    this.lastNumber = sample.number;
  }

  private drop(sample: KeptSample): void {
    sample.isDropped = true;
    this.bytes -= sampleBytes(sample);
    this.records.drop(sample);
  }
}

function sampleBytes({ labelText, sender, traceId, message }: KeptSample): number {
  return SAMPLE_BYTES + bytesOf(labelText) + bytesOf(sender) + bytesOf(traceId) + bytesOf(message);
}

/** One character beyond ASCII can make V8 take two bytes for each. */
function bytesOf(text: string): number {
  const bytes = Buffer.byteLength(text);
  return bytes === text.length ? bytes : Math.max(bytes, 2 * text.length);
}
