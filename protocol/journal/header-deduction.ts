import { encodeHeader, findFrame, FORMAT_VERSION, FrameAt, Header, type SegmentHeader } from './frames.js';
import type { SegmentWindow } from './window.js';

const CRC_POLYNOMIAL = 0xedb88320;
/** A number above this is noise, not the version of a later release. */
const MAX_VERSION = 255;

/** Works out what a damaged header said. No frame can be read without its salt, so all would be lost otherwise. */
export function deduceHeader(window: SegmentWindow, asRead: SegmentHeader): SegmentHeader {
  if (window.sizeBytes < Header.Bytes) return asRead;
  const frame =
    findFrame(window, Header.Bytes, asRead.salt) ?? findFrame(window, Header.Bytes, (start) => saltOf(window, start));
  const salt = frame ? saltOf(window, frame.start) : asRead.salt;
  const checksum = window.slice(0, Header.Bytes).readUInt32LE(Header.Checksum);
  for (let version = 1; version <= MAX_VERSION; version++) {
    if (encodeHeader(salt, version).readUInt32LE(Header.Checksum) === checksum) return { version, salt };
  }
  return { version: asRead.version > 0 && asRead.version <= MAX_VERSION ? asRead.version : FORMAT_VERSION, salt };
}

/** Runs the checksum of a frame's header backwards, to its seed. The payload's checksum then tells if it is a frame. */
function saltOf(window: SegmentWindow, start: number): number {
  const bytes = window.slice(start, FrameAt.Payload);
  let state = ~bytes.readUInt32LE(FrameAt.Checksum);
  for (let at = FrameAt.Checksum - 1; at >= 0; at--) {
    for (let bit = 0; bit < 8; bit++) state = state < 0 ? ((state ^ CRC_POLYNOMIAL) << 1) | 1 : state << 1;
    state ^= bytes[at];
  }
  return ~state >>> 0;
}
