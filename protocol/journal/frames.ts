// The envelope of the journal: a segment's header, and frames. docs/journal-format.md has the diagrams.
import { crc32 } from 'node:zlib';
import type { SegmentWindow } from './window.js';

export const FORMAT_VERSION = 2;
const MAGIC = Buffer.from('METERDJ\n');

export const enum Header {
  Magic = 0,
  Version = Magic + 8,
  /** Seeds every checksum in the segment, so that bytes that a sender chose cannot pass for a frame. */
  Salt = Version + 4,
  Checksum = Salt + 4,
  Bytes = Checksum + 4,
}

export const enum FrameAt {
  Length = 0,
  Sequence = Length + 4,
  /** The last sequence that was known to be on disk when this frame was made. */
  Synced = Sequence + 4,
  Type = Synced + 4,
  PayloadChecksum = Type + 4,
  Checksum = PayloadChecksum + 4,
  Payload = Checksum + 4,
}

const FIELDS = [FrameAt.Length, FrameAt.Sequence, FrameAt.Synced, FrameAt.Type, FrameAt.PayloadChecksum];
/** A payload is checked in pieces, since its length may be wrong. */
const PIECE_BYTES = 1024 * 1024;

export const enum FrameType {
  Changes = 1,
  /** Ends the checkpoint with which each segment begins. */
  CheckpointEnd,
  /** Written at a clean stop, as proof that the frames before it were synced. */
  Closed,
}

export interface Frame {
  readonly sequence: number;
  readonly synced: number;
  readonly type: number;
  /** Where the frame and its payload start in the segment, and where both end. */
  readonly start: number;
  readonly payload: number;
  readonly end: number;
}

export function encodeHeader(salt: number, version = FORMAT_VERSION): Buffer {
  const header = Buffer.alloc(Header.Bytes);
  MAGIC.copy(header, Header.Magic);
  header.writeUInt32LE(version, Header.Version);
  header.writeUInt32LE(salt, Header.Salt);
  header.writeUInt32LE(crc32(header.subarray(0, Header.Checksum)), Header.Checksum);
  return header;
}

export interface SegmentHeader {
  readonly version: number;
  readonly salt: number;
  readonly fault?: string;
}

/** Every version keeps these 20 bytes, so that an older release can tell a newer segment from a damaged one. */
export function decodeHeader(bytes: Buffer): SegmentHeader {
  if (bytes.length < Header.Bytes) return { version: 0, salt: 0, fault: 'the header is cut short' };
  const header = { version: bytes.readUInt32LE(Header.Version), salt: bytes.readUInt32LE(Header.Salt) };
  if (!MAGIC.equals(bytes.subarray(0, MAGIC.length)))
    return { ...header, fault: 'it does not start as a journal does' };
  const isWhole = crc32(bytes.subarray(0, Header.Checksum)) === bytes.readUInt32LE(Header.Checksum);
  return isWhole && header.version > 0 ? header : { ...header, fault: "the header's checksum is wrong" };
}

/** Fills in the header of a frame whose payload is in place. */
export function sealFrame(bytes: Buffer, frame: Omit<Frame, 'payload'>, salt: number): void {
  const { start, end } = frame;
  bytes.writeUInt32LE(end - start - FrameAt.Payload, start + FrameAt.Length);
  bytes.writeUInt32LE(frame.sequence, start + FrameAt.Sequence);
  bytes.writeUInt32LE(frame.synced, start + FrameAt.Synced);
  bytes.writeUInt32LE(frame.type, start + FrameAt.Type);
  bytes.writeUInt32LE(crc32(bytes.subarray(start + FrameAt.Payload, end), salt), start + FrameAt.PayloadChecksum);
  bytes.writeUInt32LE(crc32(bytes.subarray(start, start + FrameAt.Checksum), salt), start + FrameAt.Checksum);
}

/** The frame at `start`, or what is wrong with it. */
export function decodeFrame(window: SegmentWindow, start: number, salt: number): Frame | string {
  const payload = start + FrameAt.Payload;
  if (payload > window.sizeBytes) return "a frame's header is cut short";
  const header = window.slice(start, FrameAt.Payload);
  if (crc32(header.subarray(0, FrameAt.Checksum), salt) !== header.readUInt32LE(FrameAt.Checksum)) {
    return "the checksum of a frame's header is wrong";
  }
  const [length, sequence, synced, type, checksum] = FIELDS.map((at) => header.readUInt32LE(at));
  const end = payload + length;
  if (end > window.sizeBytes) return "a frame's payload is cut short";
  let sum = salt;
  for (let at = payload; at < end; at += PIECE_BYTES)
    sum = crc32(window.slice(at, Math.min(end - at, PIECE_BYTES)), sum);
  return sum === checksum
    ? { sequence, synced, type, start, payload, end }
    : "the checksum of a frame's payload is wrong";
}

/** The first whole frame that starts at or after `from`. `salt` may depend on where a frame would start. */
export function findFrame(
  window: SegmentWindow,
  from: number,
  salt: number | ((start: number) => number),
): Frame | undefined {
  for (let start = from; start + FrameAt.Payload <= window.sizeBytes; start++) {
    const at = window.cover(start, FrameAt.Payload) + FrameAt.Type;
    const type = window.bytes[at];
    if (type < FrameType.Changes || type > FrameType.Closed || window.bytes.readUInt32LE(at) !== type) continue;
    const frame = decodeFrame(window, start, typeof salt === 'number' ? salt : salt(start));
    if (typeof frame !== 'string') return frame;
  }
  return undefined;
}
