// A log line's record, and the key that the cutters write for it.
import { ScanLimit } from '../../layout';
import { LogFate, LogFound } from '../../logs/layout';
import { Ascii, copyOver } from '../bytes';
import { TableEntry } from '../table';

/** A part of a key is one of these bytes, its text, and a newline. So two keys are equal only if all their parts are. */
export const enum KeyPart {
  Tag = 1,
  Status,
  Method,
  /** A path that has no usual form, as it stands in the line. */
  WholePath,
  /** The pattern's number follows in four bytes, and ends the key. */
  Pattern,
  HasDuration,
  /** A JSON field's node is added to it. A guessed route has no such byte, but starts with `/` and ends the key. */
  Field = 128,
}

export const LOG_RECORD_BYTES: u32 = 4 * LogFound.Words;

/** The fields up to `noteEnd` are the words of `LogFound`, in that order. */
@unmanaged
export class CutRequest {
  fate: LogFate;
  start: usize;
  end: usize;
  linesBefore: u32;
  slot: u32;
  generation: u32;
  durationSlot: u32;
  durationGeneration: u32;
  seconds: f64;
  /** It is 0 unless the key ends with a guessed route. */
  routeAt: usize;
  keyEnd: usize;
  noteAt: usize;
  noteEnd: usize;
  keyAt: usize;
  hash: u32;
  guess: TableEntry;
  hasDuration: bool;
  /** Whether a part found no room in the key. */
  isTooLong: bool;
  /** Whether the plain reader would look for a request elsewhere in the line, if the key tells of none. */
  hasFallback: bool;

  get next(): CutRequest {
    return changetype<CutRequest>(changetype<usize>(this) + LOG_RECORD_BYTES);
  }

  get keyLength(): u32 {
    return <u32>(this.keyEnd - this.keyAt);
  }

  get ownSeconds(): usize {
    return changetype<usize>(this) + offsetof<CutRequest>('seconds');
  }

  startKey(at: usize, source: u32): void {
    store<u32>(at, source);
    this.keyAt = at;
    this.keyEnd = at + 4;
    this.routeAt = 0;
    this.hasDuration = false;
    this.isTooLong = false;
    this.hasFallback = false;
  }

  hasRoomFor(bytes: usize): bool {
    return this.keyEnd - this.keyAt + bytes <= <usize>ScanLimit.StringBytes;
  }

  addPart(part: KeyPart, start: usize, end: usize): void {
    if (!this.hasRoomFor(end - start + 2)) {
      this.isTooLong = true;
      return;
    }
    store<u8>(this.keyEnd, part);
    const newline = copyOver(this.keyEnd + 1, start, <u32>(end - start));
    store<u8>(newline, Ascii.Newline);
    this.keyEnd = newline + 1;
  }

  setDuration(seconds: f64): void {
    this.seconds = seconds;
    this.hasDuration = true;
    this.addPart(KeyPart.HasDuration, 0, 0);
  }
}
