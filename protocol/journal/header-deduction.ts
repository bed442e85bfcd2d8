import { encodeHeader, findFrame, FORMAT_VERSION, FrameAt, Header, type SegmentHeader } from './frames.js';

const CRC_POLYNOMIAL = 0xedb88320;
/** A number above this is noise, not the version of a later release. */
const MAX_VERSION = 255;

/** Works out what a damaged header said. No frame can be read without its salt, so all would be lost otherwise. */
export function deduceHeader(bytes: Buffer, asRead: SegmentHeader): SegmentHeader {
  if (bytes.length < Header.Bytes) return asRead;
  const frame =
    findFrame(bytes, Header.Bytes, asRead.salt) ?? findFrame(bytes, Header.Bytes, (start) => saltOf(bytes, start));
  const salt = frame ? saltOf(bytes, frame.start) : asRead.salt;
  const checksum = bytes.readUInt32LE(Header.Checksum);
  for (let version = 1; version <= MAX_VERSION; version++) {
    if (encodeHeader(salt, version).readUInt32LE(Header.Checksum) === checksum) return { version, salt };
  }
  return { version: asRead.version > 0 && asRead.version <= MAX_VERSION ? asRead.version : FORMAT_VERSION, salt };
}

/** Runs the checksum of a frame's header backwards, to its seed. The payload's checksum then tells if it is a frame. */
function saltOf(bytes: Buffer, start: number): number {
  let state = ~bytes.readUInt32LE(start + FrameAt.Checksum);
  for (let at = start + FrameAt.Checksum - 1; at >= start; at--) {
    for (let bit = 0; bit < 8; bit++) state = state < 0 ? ((state ^ CRC_POLYNOMIAL) << 1) | 1 : state << 1;
    state ^= bytes[at];
  }
  return ~state >>> 0;
}
