// Ends a key with a request's method and route, by the rules of protocol/request/route.ts.
import { Area } from '../../layout';
import { PatternMark } from '../../logs/layout';
import { Ascii, byteAt, copyOver, findBefore, isDigit, isLetter, matches, matchesEither, skipDigits } from '../bytes';
import { digitsIn, lettersIn, runOf, visibleIn, within } from './classes';
import { KeyPart, CutRequest } from './record';

/** `/:id` and `://`, as little-endian words. */
const ID_SEGMENT = 0x64693a2f;
const AFTER_SCHEME = 0x2f2f3a;
const HEX_ID_BYTES: usize = 16;
const LONG_SEGMENT_BYTES: usize = 20;
const UUID_BYTES: usize = 36;
/** A bit for each place of a UUID that has a `-`. */
const UUID_DASHES = (1 << 8) | (1 << 13) | (1 << 18) | (1 << 23);

/**
 * Takes a path, a URL or a request line, which a quote follows at `end`. Returns false, and leaves the key as it was,
 * if the text has no usual form.
 */
export function addRoute(record: CutRequest, at: usize, end: usize): bool {
  const start = at;
  const firstWordEnd = at + runOf(lettersIn(v128.load(at)));
  const hasMethod = firstWordEnd > at && byteAt(firstWordEnd) == Ascii.Space;
  if (hasMethod) at = firstWordEnd + 1;
  if (byteAt(at) != Ascii.Slash) {
    // Without a method, a blank anywhere in a URL, even an escaped one, would make it a request line.
    if (!hasMethod && findBefore(at, end, Ascii.Space, Ascii.Backslash) != end) return false;
    if (!(at = skipOrigin(at))) return false;
  }
  let pathEnd = skipPath(at);
  const stop = byteAt(pathEnd);
  if (pathEnd != end && stop != Ascii.Question && stop != Ascii.Hash && !(hasMethod && stop == Ascii.Space))
    return false;
  // A segment of one digit grows from two bytes to four.
  if (!record.hasRoomFor(firstWordEnd - start + 2 * (pathEnd - at) + 8)) return false;
  if (pathEnd - at > 1 && byteAt(pathEnd - 1) == Ascii.Slash) pathEnd--;

  if (hasMethod) record.addPart(KeyPart.Method, start, firstWordEnd);
  const pattern = findPattern(at, pathEnd);
  if (pattern == 0) {
    record.routeAt = record.keyEnd;
    record.keyEnd = writeGuess(record.keyEnd, at, pathEnd);
  } else {
    store<u8>(record.keyEnd, KeyPart.Pattern);
    store<u32>(record.keyEnd, pattern, 1);
    record.keyEnd += 5;
  }
  return true;
}

/** Finds the first byte that ends a path, or that the plain reader may take for something else than itself. */
function skipPath(at: usize): usize {
  while (true) {
    const chunk = v128.load(at);
    const stops = v128.or(
      within(chunk, Ascii.Quote, Ascii.Hash),
      matchesEither(chunk, Ascii.Question, Ascii.Backslash),
    );
    const run = runOf(v128.andnot(visibleIn(chunk), stops));
    at += run;
    if (run < 16) return at;
  }
}

/** Returns where the path of a URL starts, or 0. */
function skipOrigin(at: usize): usize {
  if (!isLetter(byteAt(at))) return 0;
  at += runOf(lettersIn(v128.load(at)));
  if ((load<i32>(at) & 0xffffff) != AFTER_SCHEME) return 0;
  const end = skipPath(at + 3);
  at = findBefore(at + 3, end, Ascii.Slash);
  return at < end ? at : 0;
}

/** Returns the place of the first pattern that the path matches, or 0. Each starts with its length in two bytes. */
function findPattern(at: usize, end: usize): usize {
  for (let pattern: usize = Area.LogPatterns; load<u16>(pattern) != 0; pattern += load<u16>(pattern)) {
    if (isMatch(pattern + 2, at, end)) return pattern;
  }
  return 0;
}

function isMatch(pattern: usize, at: usize, end: usize): bool {
  while (true) {
    const same = min<usize>(runOf(i8x16.eq(v128.load(pattern), v128.load(at))), end - at);
    pattern += same;
    at += same;
    if (same == 16) continue;
    const mark = byteAt(pattern++);
    if (mark < PatternMark.Parameter) return false;
    const isAtBorder = at == end || byteAt(at) == Ascii.Slash;
    if (mark == PatternMark.EndsHere) return isAtBorder && end - at <= 1;
    if (mark != PatternMark.Parameter) return isAtBorder || mark == PatternMark.EndsWithAnything;
    if (isAtBorder) return false;
    at = findBefore(at, end, Ascii.Slash);
  }
}

/** Copies the path with `:id` for its ids, and returns the end of the copy. */
function writeGuess(to: usize, slash: usize, end: usize): usize {
  while (slash < end) {
    const next = findBefore(slash + 1, end, Ascii.Slash);
    if (isId(slash + 1, next)) {
      store<u32>(to, ID_SEGMENT);
      to += 4;
    } else to = copyOver(to, slash, <u32>(next - slash));
    slash = next;
  }
  return to;
}

function isId(at: usize, end: usize): bool {
  if (end - at < HEX_ID_BYTES) return isNumber(at, end);
  let hasDigit = false;
  let isHex = true;
  // The last chunk overlaps the one before it.
  for (let next = at; next < end; next += 16) {
    const chunk = v128.load(min(next, end - 16));
    if (v128.any_true(digitsIn(chunk))) hasDigit = true;
    if (!i8x16.all_true(v128.or(digitsIn(chunk), hexLettersIn(chunk)))) isHex = false;
  }
  if (isHex || (hasDigit && end - at >= LONG_SEGMENT_BYTES)) return true;
  return end - at == UUID_BYTES ? isUuidOfLetters(at) : isNumber(at, end);
}

function hexLettersIn(chunk: v128): v128 {
  return within(v128.or(chunk, i8x16.splat(<i8>Ascii.LowerCase)), Ascii.A, Ascii.F);
}

/** No digit, `.` or `-` follows a segment. */
function isNumber(at: usize, end: usize): bool {
  if (byteAt(at) == Ascii.Minus) at++;
  if (at >= end || !isDigit(byteAt(at))) return false;
  at = skipDigits(at);
  if (byteAt(at) == Ascii.Dot && isDigit(byteAt(at + 1))) at = skipDigits(at + 1);
  return at == end;
}

function isUuidOfLetters(at: usize): bool {
  for (let offset: usize = 0; offset < UUID_BYTES; offset += 10) {
    const chunk = v128.load(at + min(offset, UUID_BYTES - 16));
    const dashes = (UUID_DASHES >> (<i32>min(offset, UUID_BYTES - 16))) & 0xffff;
    if (i8x16.bitmask(matches(chunk, Ascii.Minus)) != dashes) return false;
    if ((i8x16.bitmask(hexLettersIn(chunk)) | dashes) != 0xffff) return false;
  }
  return true;
}
