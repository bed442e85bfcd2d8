// Cuts the common and combined formats, by the rules of protocol/logs/combined.ts.
import { LogFate, Reads } from '../../logs/layout';
import { Ascii, byteAt, find, isDigit } from '../bytes';
import { countDigits, valueOfDigits } from '../number';
import { addRoute } from './path';
import { reads } from './plan';
import { KeyPart, CutRequest } from './record';

/** `] "` and `ms`, as little-endian words. */
const OPENING = 0x22205d;
const MILLISECONDS = 0x736d;
const MAX_DURATION_DIGITS: usize = 8;

/** Returns where the request starts, or 0. */
export function findRequest(at: usize): usize {
  while (true) {
    at = find(at, Ascii.CloseArray);
    if (byteAt(at) == Ascii.Newline) return 0;
    if ((load<i32>(at) & 0xffffff) == OPENING) return at + 3;
    at++;
  }
}

export function cutCombined(record: CutRequest, at: usize, end: usize): LogFate {
  const start = findRequest(at);
  if (start == 0) return LogFate.Skipped;
  let statusEnd: usize = 0;
  for (at = start; at < end; at++) {
    at = find(at, Ascii.Quote, Ascii.Backslash);
    if (byteAt(at) == Ascii.Backslash) at++;
    else if (at < end && byteAt(at + 1) == Ascii.Space && (statusEnd = skipStatus(at + 2, end)) != 0) break;
  }
  if (statusEnd == 0) return LogFate.Skipped;
  // Such a line is always a request.
  record.hasFallback = false;
  record.addPart(KeyPart.Status, at + 2 + quotesAt(at + 2), statusEnd);
  if (reads(Reads.LastMilliseconds) && !takeDuration(record, end)) return LogFate.Odd;
  if (!addRoute(record, start, at)) record.addPart(KeyPart.WholePath, start, at);
  return LogFate.New;
}

/** Returns the end of the status, before its quote if it has one, or 0 if none stands there. */
function skipStatus(at: usize, end: usize): usize {
  const quotes = quotesAt(at);
  at += quotes;
  const length = byteAt(at) == Ascii.Minus ? 1 : countDigits(at);
  at += length;
  const isEnded = quotesAt(at) == quotes && (at + quotes == end || byteAt(at + quotes) == Ascii.Space);
  return length > 0 && length <= 3 && isEnded ? at : 0;
}

function quotesAt(at: usize): usize {
  return byteAt(at) == Ascii.Quote ? 1 : 0;
}

/** Returns false if the duration is left to the plain reader. */
function takeDuration(record: CutRequest, end: usize): bool {
  const unitAt = end - 2;
  if (load<u16>(unitAt) != MILLISECONDS) return true;
  let at = unitAt;
  while (isDigit(byteAt(at - 1))) at--;
  if (at == unitAt || byteAt(at - 1) != Ascii.Space) return true;
  if (unitAt - at > MAX_DURATION_DIGITS) return false;
  record.setDuration(<f64>valueOfDigits(at, <u32>(unitAt - at)) / 1000);
  return true;
}
