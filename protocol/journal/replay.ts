import { BadEntry } from './cursor.js';
import { decodeFrame, decodeHeader, findFrame, FORMAT_VERSION, type Frame, FrameType, Header } from './frames.js';
import { deduceHeader } from './header-deduction.js';
import { Snapshot } from './snapshot.js';
import { type SegmentSource, SegmentWindow } from './window.js';

const READ_AHEAD_BYTES = 1024 * 1024;

/** Bytes that had been synced and cannot be read. */
export interface Damage {
  readonly offset: number;
  readonly bytes: number;
  readonly cause: string;
}

export interface Replay {
  readonly version: number;
  /** All that could be read, also after damage. It is empty if the version is newer than ours. */
  readonly snapshot: Snapshot;
  readonly frames: number;
  readonly damage: readonly Damage[];
  /** The end of the segment that a crash cut short. Nothing in it was acknowledged or scraped. */
  readonly tornBytes: number;
  readonly wasClosed: boolean;
  readonly salt: number;
  /** Where the checkpoint ends, and the snapshot's `definitionBytes` at that point. */
  readonly checkpointBytes: number;
  readonly checkpointDefinitionBytes: number;
  /** Up to here, the segment proves that it was synced. What follows may be in the system's cache only. */
  readonly provenBytes: number;
}

/**
 * Reads a segment. Unsynced pages reach the disk in any order, so a bad frame may have good ones after it and still
 * be only a torn tail. It is damage if it lies in the checkpoint, or if a later frame says that it was synced.
 */
export function replay(source: SegmentSource): Replay {
  const { sizeBytes } = source;
  const window = new SegmentWindow(source, READ_AHEAD_BYTES);
  const header = decodeHeader(window.slice(0, Header.Bytes));
  const { fault } = header;
  const { version, salt } = fault ? deduceHeader(window, header) : header;
  const snapshot = new Snapshot(source);
  const damage: Damage[] = fault ? [{ offset: 0, bytes: Math.min(Header.Bytes, sizeBytes), cause: fault }] : [];
  const result = {
    version,
    salt,
    snapshot,
    frames: 0,
    damage,
    tornBytes: 0,
    wasClosed: false,
    checkpointBytes: 0,
    checkpointDefinitionBytes: 0,
    provenBytes: 0,
  };
  if (version > FORMAT_VERSION) return result;

  let sequence = 0;
  let isInCheckpoint = true;
  let synced = 0;
  for (let at: number = Header.Bytes; at < sizeBytes;) {
    let frame: Frame | string | undefined = decodeFrame(window, at, salt);
    if (typeof frame === 'string' || frame.sequence !== sequence + 1) {
      const cause = typeof frame === 'string' ? frame : `frame ${frame.sequence} stands where ${sequence + 1} belongs`;
      synced ||= lastSynced(window, at, salt);
      if (!isInCheckpoint && synced <= sequence) return { ...result, tornBytes: sizeBytes - at };
      frame = findFrame(window, at, salt);
      while (frame && frame.sequence <= sequence) frame = findFrame(window, frame.end, salt);
      damage.push({ offset: at, bytes: (frame?.start ?? sizeBytes) - at, cause });
      if (!frame) return result;
    }
    try {
      if (frame.type < FrameType.Changes || frame.type > FrameType.Closed)
        throw new BadEntry('a frame has an unknown type');
      snapshot.apply(frame, window);
    } catch (error) {
      if (!(error instanceof BadEntry)) throw error;
      damage.push({ offset: frame.start, bytes: frame.end - frame.start, cause: error.message });
    }
    if (isInCheckpoint) {
      result.provenBytes = result.checkpointBytes = frame.end;
      result.checkpointDefinitionBytes = snapshot.definitionBytes;
    } else if (frame.synced === sequence) result.provenBytes = frame.start;
    isInCheckpoint &&= frame.type !== FrameType.CheckpointEnd && frame.synced === 0;
    result.wasClosed = frame.type === FrameType.Closed;
    result.frames++;
    sequence = frame.sequence;
    at = frame.end;
  }
  if (isInCheckpoint && sizeBytes >= Header.Bytes)
    damage.push({ offset: sizeBytes, bytes: 0, cause: 'the checkpoint has no end' });
  if (damage.length === 0 && snapshot.lostSeries + snapshot.orphanProducers.size > 0) {
    damage.push({ offset: Header.Bytes, bytes: 0, cause: 'an entry refers to something that is not defined' });
  }
  return result;
}

function lastSynced(window: SegmentWindow, from: number, salt: number): number {
  let synced = 0;
  for (let frame = findFrame(window, from, salt); frame; frame = findFrame(window, frame.end, salt)) {
    synced = Math.max(synced, frame.synced);
  }
  return synced;
}
