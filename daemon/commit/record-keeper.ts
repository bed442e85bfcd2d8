import type { RecordSink } from '../../protocol/journal/records.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';

/**
 * A part of the daemon that stores typed records in the journal. Its memory is the truth: after a failed write, a
 * checkpoint copies all that it holds. Give it to `Coordinator.register`.
 */
export interface RecordKeeper {
  /** About what its records would take in a checkpoint, for which disk space is reserved. */
  readonly storedBytes: number;
  /** Called once at the start, after the series are restored and before any worker runs. */
  restore(snapshot: Snapshot): void;
  /** Runs in each sweep of a healthy journal, and records what has changed or expired. It yields after each slice. */
  sweep(journal: RecordSink | undefined): Iterable<void>;
  /** Gives a checkpoint all its records. Commits go on wherever it yields, and what they record gets there too. */
  copyTo(segment: RecordSink): Iterable<void>;
}
