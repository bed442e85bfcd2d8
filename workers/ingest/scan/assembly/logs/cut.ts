// Goes through a log line as `LogReader` in protocol/logs/reader.ts does: syslog's header, an envelope, and the format.
import { Area } from '../../layout';
import { FieldUse, LogFate, Reads } from '../../logs/layout';
import { Ascii, byteAt, findBefore } from '../bytes';
import { isPadding } from '../cut';
import { cutCombined, findRequest } from './combined';
import { unwrap } from './envelope';
import { addFields, endOf, findFields, found, hasCodeEscape, startOf } from './fields';
import { reads } from './plan';
import { CutRequest } from './record';
import { mayHaveHeader, skipHeader } from './syslog';

/** `start` is past the padding. Returns `New` if the record has a key, and else `Skipped` or `Odd`. */
export function cutLogLine(record: CutRequest, start: usize, end: usize): LogFate {
  // The cutters stop at a newline, so one stands in for the padding at the end while they run.
  while (isPadding(byteAt(end - 1))) end--;
  const padding = byteAt(end);
  if (padding != Ascii.Newline) store<u8>(end, Ascii.Newline);
  const fate = cutMessage(record, start, end, true);
  if (padding != Ascii.Newline) store<u8>(end, padding);
  return record.isTooLong || (fate == LogFate.Skipped && record.hasFallback) ? LogFate.Odd : fate;
}

function cutMessage(record: CutRequest, at: usize, end: usize, mayBeEnvelope: bool): LogFate {
  if (mayHaveHeader(at)) {
    // Without a priority, the header may also be the start of a bare line.
    if (byteAt(at) != Ascii.Less && reads(Reads.Combined)) record.hasFallback = true;
    if (!(at = skipHeader(record, at))) return LogFate.Odd;
  }
  if (byteAt(at) != Ascii.OpenObject) return reads(Reads.Combined) ? cutCombined(record, at, end) : LogFate.Skipped;
  if (!findFields(at, end)) return LogFate.Odd;

  const envelopes = mayBeEnvelope ? found.envelopes : 0;
  const mayWrapRequest = envelopes > 1 || (envelopes == 1 && mayHoldRequest(found.envelope));
  if (found.uses & FieldUse.Naming) {
    if (mayWrapRequest) record.hasFallback = true;
    return addFields(record);
  }
  // A format without JSON is tried on the whole object too.
  if (!reads(Reads.Json) && findRequest(at) != 0) record.hasFallback = true;
  if (!mayWrapRequest) return LogFate.Skipped;
  const textEnd = envelopes == 1 ? unwrap(startOf(found.envelope) + 1, endOf(found.envelope) - 1) : 0;
  return textEnd == 0 ? LogFate.Odd : cutMessage(record, Area.LogText, textEnd, false);
}

function mayHoldRequest(envelope: u32): bool {
  const start = startOf(envelope);
  const end = endOf(envelope);
  return reads(Reads.Combined) || findBefore(start, end, Ascii.OpenObject) < end || hasCodeEscape(start, end);
}
