// Takes off the usual forms of the headers that protocol/logs/syslog.ts reads.
import { Ascii, byteAt, find, isDigit, skipDigits } from '../bytes';
import { BYTE_ORDER_MARK } from '../cut';
import { isVisible, skipName, skipVisible } from './classes';
import { KeyPart, CutRequest } from './record';

const MAX_TAG_BYTES: usize = 128;
/** The lowest and the highest byte for each place: `Aaa  0 00:00:00 ` and `Zzz 99 99:99:99 `. */
const BSD_TIME = memory.data<u8>([
  65, 97, 97, 32, 32, 48, 32, 48, 48, 58, 48, 48, 58, 48, 48, 32, 90, 122, 122, 32, 57, 57, 32, 57, 57, 58, 57, 57, 58,
  57, 57, 32,
]);
/** The same for `0000-00-00T` and a visible byte. */
const ISO_TIME = memory.data<u8>([
  48, 48, 48, 48, 45, 48, 48, 45, 48, 48, 84, 33, 0, 0, 0, 0, 57, 57, 57, 57, 45, 57, 57, 45, 57, 57, 84, 126, 255, 255,
  255, 255,
]);

/** If not, the plain reader is sure to find no header. */
export function mayHaveHeader(at: usize): bool {
  return byteAt(at) == Ascii.Less || isVersion(at) || mayBeTime(at);
}

/** Adds the header's tag to the key, and returns where the message starts. Returns 0 for a rare form. */
export function skipHeader(record: CutRequest, at: usize): usize {
  const hasPriority = byteAt(at) == Ascii.Less;
  if (hasPriority) {
    const end = skipDigits(at + 1);
    if (end - at < 2 || end - at > 4 || byteAt(end) != Ascii.Greater) return 0;
    at = end + 1;
  }
  at = isVersion(at) ? skipRfc5424(record, at + 2) : skipRfc3164(record, at, hasPriority);
  if (at == 0) return 0;
  while (byteAt(at) == Ascii.Space) at++;
  if ((load<i32>(at) & 0xffffff) == BYTE_ORDER_MARK) at += 3;
  return isVisible(byteAt(at)) ? at : 0;
}

function isVersion(at: usize): bool {
  return byteAt(at) == Ascii.Zero + 1 && byteAt(at + 1) == Ascii.Space;
}

function mayBeTime(at: usize): bool {
  if (isDigit(byteAt(at))) return byteAt(at + 4) == Ascii.Minus && byteAt(at + 10) == Ascii.UpperT;
  return <u32>(byteAt(at) - (Ascii.A - Ascii.LowerCase)) < 26 && byteAt(at + 3) == Ascii.Space;
}

function fits(at: usize, bounds: usize): bool {
  const chunk = v128.load(at);
  return i8x16.all_true(v128.and(i8x16.ge_u(chunk, v128.load(bounds)), i8x16.le_u(chunk, v128.load(bounds, 16))));
}

/** Returns what follows a word and its blank, or 0. It passes a 0 on. */
function skipWord(at: usize): usize {
  if (at == 0) return 0;
  const end = skipVisible(at);
  return end > at && byteAt(end) == Ascii.Space ? end + 1 : 0;
}

function skipRfc3164(record: CutRequest, at: usize, hasPriority: bool): usize {
  let needsHost = false;
  if (fits(at, BSD_TIME) && (byteAt(at + 4) == Ascii.Space || isDigit(byteAt(at + 4)))) at += 16;
  else if (fits(at, ISO_TIME)) {
    if (!(at = skipWord(at))) return 0;
    needsHost = !hasPriority;
  } else if (mayBeTime(at)) return 0;
  if (hasPriority && byteAt(at) == Ascii.OpenObject) {
    record.addPart(KeyPart.Tag, at, at);
    return at;
  }

  let end = skipName(at);
  if (end > at && byteAt(end) == Ascii.Space) end = skipName((at = end + 1));
  else if (needsHost) return 0;
  while (byteAt(end) == Ascii.Slash || byteAt(end) == Ascii.At) end = skipName(end + 1);
  if (end == at || end - at > MAX_TAG_BYTES) return 0;
  record.addPart(KeyPart.Tag, at, end);
  if (byteAt(end) == Ascii.OpenArray) {
    end = skipDigits(end + 1);
    if (byteAt(end++) != Ascii.CloseArray) return 0;
  }
  return byteAt(end) == Ascii.Colon && byteAt(end + 1) == Ascii.Space ? end + 2 : 0;
}

/** `at` is past the version. */
function skipRfc5424(record: CutRequest, at: usize): usize {
  if (!fits(at, ISO_TIME) && (byteAt(at) != Ascii.Minus || byteAt(at + 1) != Ascii.Space)) return 0;
  const tagAt = skipWord(skipWord(at));
  const processAt = skipWord(tagAt);
  if (!(at = skipWord(skipWord(processAt)))) return 0;
  record.addPart(KeyPart.Tag, tagAt, processAt - 1);
  at = byteAt(at) == Ascii.Minus ? at + 1 : skipStructuredData(at);
  return at != 0 && byteAt(at) == Ascii.Space ? at : 0;
}

function skipStructuredData(at: usize): usize {
  if (byteAt(at) != Ascii.OpenArray) return 0;
  while (true) {
    at = find(at + 1, Ascii.Quote, Ascii.CloseArray);
    if (byteAt(at) == Ascii.Quote) {
      at = find(at + 1, Ascii.Quote, Ascii.Backslash);
      if (byteAt(at) != Ascii.Quote) return 0;
    } else if (byteAt(at) != Ascii.CloseArray) return 0;
    else if (byteAt(++at) != Ascii.OpenArray) return at;
  }
}
