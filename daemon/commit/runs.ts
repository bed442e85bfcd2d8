import { type RecordSink, RecordType, RecordWriter } from '../../protocol/journal/records.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import type { Recorder } from '../journal/recorder.js';
import type { JournalClock } from './journal-clock.js';
import type { RecordKeeper } from './record-keeper.js';

const MAX_RUNS = 4096;
const RUN_BYTES = 16;
/** If the system's clock is set by more than this, or the machine sleeps for longer, a new run begins. */
const MAX_DRIFT_MS = 2000;

/** A stretch in which the journal's clock kept pace with Unix time. It began at a whole second of that clock. */
interface Run {
  readonly clockMs: number;
  readonly wallMs: number;
}

/** The latest runs of the daemon. They translate between Unix time and the journal's clock, which skips downtime. */
export class Runs implements RecordKeeper {
  /** Oldest first. */
  private runs: Run[] = [];
  private current: Run | undefined;

  constructor(
    private readonly clock: JournalClock,
    private readonly recorder: Recorder | undefined,
  ) {}

  get storedBytes(): number {
    return this.runs.length * RUN_BYTES;
  }

  /** Call it whenever the clock has advanced. A new run is recorded with its first totals, so an idle daemon writes nothing. */
  follow(): void {
    const { current, clock, recorder } = this;
    const offsetMs = clock.wallMs - clock.nowMs;
    if (current && Math.abs(current.wallMs - current.clockMs - offsetMs) <= MAX_DRIFT_MS) return;
    const clockMs = current ? wholeSecondMs(clock.nowMs) : clock.resumedAtMs;
    const run = (this.current = { clockMs, wallMs: Math.max(Math.round(clockMs + offsetMs), 0) });
    this.add(run);
    if (recorder) recorder.beforeNextSeries = () => write([run], recorder);
  }

  /** The Unix time at which that second of the journal's clock began. It is unknown before the oldest run. */
  unixMsOf(clockMs: number): number | undefined {
    const { runs } = this;
    let [low, high] = [0, runs.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (runs[middle].clockMs <= clockMs) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? undefined : runs[low - 1].wallMs + wholeSecondMs(clockMs) - runs[low - 1].clockMs;
  }

  /** How long ago a Unix time is, without the downtime since. All time before the oldest run counts. */
  uptimeSinceMs(unixMs: number): number {
    const { runs, clock } = this;
    let run = runs.length - 1;
    while (run > 0 && runs[run].wallMs > unixMs) run--;
    return clock.nowMs - Math.min(runs[run].clockMs + unixMs - runs[run].wallMs, runs[run + 1]?.clockMs ?? Infinity);
  }

  restore(snapshot: Snapshot): void {
    snapshot.readRecords(RecordType.Runs, ({ key, value }) => {
      this.add({ clockMs: key.varint() * 1000, wallMs: value.varint() });
    });
  }

  /** A sweep would be too late to record a run: a batch can be committed before the first. */
  sweep(): Iterable<void> {
    return [];
  }

  copyTo(segment: RecordSink): Iterable<void> {
    write(this.runs, segment);
    return [];
  }

  /** A checkpoint and a commit beside it may each hold a run, in either order. */
  private add(run: Run): void {
    const { runs } = this;
    const before = runs.findLastIndex(({ clockMs }) => clockMs < run.clockMs);
    runs.splice(before + 1, runs[before + 1]?.clockMs === run.clockMs ? 1 : 0, run);
    if (runs.length > MAX_RUNS) runs.shift();
  }
}

function wholeSecondMs(ms: number): number {
  return Math.floor(ms / 1000) * 1000;
}

function write(runs: readonly Run[], sink: RecordSink): void {
  const writer = new RecordWriter(RecordType.Runs);
  for (const { clockMs, wallMs } of runs) {
    writer.beginKey();
    writer.out.varint(clockMs / 1000);
    writer.beginValue();
    writer.out.varint(wallMs);
    writer.end();
  }
  writer.flush(sink);
}
