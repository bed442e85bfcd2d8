// The types of what the state file holds. A change to them takes a new version in `state-file.ts`, and a fixture.

/** What tells the bytes that were read from others that have taken their place. */
export interface FileFingerprint {
  /** Where the first line starts. NULs may come before it. */
  start: number;
  /** A hash of the first line, or empty while there is none. Files are looked up by it. */
  head: string;
  /** A hash of the first bytes from `start` on, read or not, and their number. Many files start with the same line. */
  front: string;
  frontBytes: number;
  /** All before this has been put into batches, the pending one included. */
  offset: number;
  /** A hash of the last bytes before `offset`. */
  tail: string;
}

/** One generation of a log. It keeps its record when it is renamed, copied away or compressed. */
export interface FileRecord extends FileFingerprint {
  readonly id: number;
  /** The path that its writer uses. The generations of a log share it. */
  readonly log: string;
  /** The argument by which it was found. */
  pattern: string;
  path: string;
  /** Names the inode that holds it. It is empty if no inode is known to. */
  identity: string;
  /** Its size when it was last seen, uncompressed. */
  size: number;
  modifiedMs: number;
  isCompressed: boolean;
  /** Whether it ended by a truncation, so that a half line at its end goes on in the next generation. */
  isCut: boolean;
  /** An `unlinked` file has no known name, but is still open. A `gone` one is remembered in case it returns. */
  presence: 'named' | 'unlinked' | 'gone';
}

/** The unfinished lines of a log that lie before its files' offsets, in base64. */
export type Carry = Partial<Record<'line' | 'stdout' | 'stderr', string>>;

export interface FileRange {
  readonly fileId: number;
  readonly path: string;
  readonly from: number;
  readonly to: number;
  /** Whether the range ends a line although it has no newline there. */
  readonly endsLine: boolean;
  /** How long the lines are that it gives. */
  readonly bodyBytes: number;
}

/** The batch that may be on its way. Its body is what its ranges give, starting from its carries. */
export interface PendingBatch {
  readonly ranges: readonly FileRange[];
  readonly carries: Record<string, Carry>;
  readonly bodyBytes: number;
  /** The part of the body that goes under the producer's sequence. It is less than all only after a 413. */
  from: number;
  to: number;
  /** This is false only while it is certain that no daemon has counted that part, or still can. */
  mayHaveArrived: boolean;
}

export interface ProducerRecord {
  id: string;
  /** This is null until it has joined. */
  generation: number | null;
  /** The sequence of the pending batch, or else of the next one. */
  sequence: number;
}

export interface FollowState {
  readonly firstStartMs: number;
  /** The arguments of the last start. */
  patterns: readonly string[];
  readonly producer: ProducerRecord;
  nextFileId: number;
  /** The generations of a log stand oldest first. */
  files: FileRecord[];
  /** The sizes of the files that only repeat a followed one, by identity. They stay unread when that has gone. */
  backups: Record<string, number>;
  /** By log. */
  readonly carries: Record<string, Carry>;
  pending: PendingBatch | null;
}
