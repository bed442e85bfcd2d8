import { BadEntry } from './cursor.js';
import { decodeFrame, decodeHeader, findFrame, FORMAT_VERSION, type Frame, FrameType, Header } from './frames.js';
import { deduceHeader } from './header-deduction.js';
import { Snapshot } from './snapshot.js';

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
}

/**
 * Reads a segment. Unsynced pages reach the disk in any order, so a bad frame may have good ones after it and still
 * be only a torn tail. It is damage if it lies in the checkpoint, or if a later frame says that it was synced.
 */
export function replay(bytes: Buffer): Replay {
  const header = decodeHeader(bytes);
  const { fault } = header;
  const { version, salt } = fault ? deduceHeader(bytes, header) : header;
  const snapshot = new Snapshot(bytes);
  const damage: Damage[] = fault ? [{ offset: 0, bytes: Math.min(Header.Bytes, bytes.length), cause: fault }] : [];
  const result = { version, snapshot, frames: 0, damage, tornBytes: 0, wasClosed: false };
  if (version > FORMAT_VERSION) return result;

  let sequence = 0;
  let isInCheckpoint = true;
  let synced = 0;
  for (let at: number = Header.Bytes; at < bytes.length;) {
    let frame: Frame | string | undefined = decodeFrame(bytes, at, salt);
    if (typeof frame === 'string' || frame.sequence !== sequence + 1) {
      const cause = typeof frame === 'string' ? frame : `frame ${frame.sequence} stands where ${sequence + 1} belongs`;
      synced ||= lastSynced(bytes, at, salt);
      if (!isInCheckpoint && synced <= sequence) return { ...result, tornBytes: bytes.length - at };
      frame = findFrame(bytes, at, salt);
      while (frame && frame.sequence <= sequence) frame = findFrame(bytes, frame.end, salt);
      damage.push({ offset: at, bytes: (frame?.start ?? bytes.length) - at, cause });
      if (!frame) return result;
    }
    try {
      if (frame.type < FrameType.Changes || frame.type > FrameType.Closed)
        throw new BadEntry('a frame has an unknown type');
      snapshot.apply(frame);
    } catch (error) {
      if (!(error instanceof BadEntry)) throw error;
      damage.push({ offset: frame.start, bytes: frame.end - frame.start, cause: error.message });
    }
    isInCheckpoint &&= frame.type !== FrameType.CheckpointEnd && frame.synced === 0;
    result.wasClosed = frame.type === FrameType.Closed;
    result.frames++;
    sequence = frame.sequence;
    at = frame.end;
  }
  if (isInCheckpoint && bytes.length >= Header.Bytes)
    damage.push({ offset: bytes.length, bytes: 0, cause: 'the checkpoint has no end' });
  if (damage.length === 0 && snapshot.lostSeries + snapshot.orphanProducers.size > 0) {
    damage.push({ offset: Header.Bytes, bytes: 0, cause: 'an entry refers to something that is not defined' });
  }
  return result;
}

function lastSynced(bytes: Buffer, from: number, salt: number): number {
  let synced = 0;
  for (let frame = findFrame(bytes, from, salt); frame; frame = findFrame(bytes, frame.end, salt)) {
    synced = Math.max(synced, frame.synced);
  }
  return synced;
}
