// The loop for log lines. Like ../scan.ts, it cuts a group of lines, fetches their entries together, and completes them.
import { Area, ScanLimit, SpanWord, Told } from '../../layout';
import { LogFate } from '../../logs/layout';
import { Ascii, find } from '../bytes';
import { skipPadding } from '../cut';
import { hashString } from '../hash';
import { LineSpan, tell } from '../scan';
import { Holds, stringIndex } from '../table';
import { cutLogLine } from './cut';
import { LOG_RECORD_BYTES, CutRequest } from './record';
import { identifyRequest } from './requests';

const RECORDS_END: usize = LOG_RECORD_BYTES * ScanLimit.Records + Area.Records;
/** A key that starts here still fits, with what copying writes past its end. */
const LAST_KEY_AT: usize = Area.KeySeeds - 2 * ScanLimit.StringBytes;
/** What was read ahead is stored here, or the compiler would drop the reads. */
const FETCHED = memory.data(4, 4);

/**
 * Makes a record of each line of a group that is not blank, and returns how many it made. The group starts in the first of
 * the spans. `source` is what `findLogSource` gave.
 */
export function scanLog(span: u32, spans: u32, source: u32): u32 {
  const first = changetype<CutRequest>(Area.Records);
  let last = first;
  let keyAt: usize = Area.Keys;
  let lines: u32 = 0;
  for (; span < spans; span++) {
    const words = changetype<LineSpan>(Area.Spans + span * 4 * SpanWord.Words);
    for (; words.start < words.end && changetype<usize>(last) != RECORDS_END && keyAt <= LAST_KEY_AT; lines++) {
      const textAt = skipPadding(words.start);
      last.start = words.start;
      last.end = find(textAt, Ascii.Newline);
      words.start = last.end + 1;
      if (textAt == last.end) continue;
      words.lines++;
      last.linesBefore = lines;
      last.startKey(keyAt, source);
      last.fate = cutLogLine(last, textAt, last.end);
      if (last.fate == LogFate.New) keyAt = last.keyEnd;
      last = last.next;
    }
    if (words.start < words.end) break;
  }
  tell(Told.NextSpan, span);
  tell(Told.Lines, lines);

  fetchGuesses(first, last);
  for (let record = first; record != last; record = record.next)
    if (record.fate == LogFate.New) identifyRequest(record);
  return <u32>(changetype<usize>(last) - Area.Records) / LOG_RECORD_BYTES;
}

/** See ../fetch.ts. */
function fetchGuesses(first: CutRequest, last: CutRequest): void {
  for (let record = first; record != last; record = record.next) {
    if (record.fate == LogFate.New) record.hash = hashString(Holds.Request, record.keyAt, record.keyLength);
  }
  for (let record = first; record != last; record = record.next) record.guess = stringIndex.guess(record.hash);
  let sum: u32 = 0;
  for (let record = first; record != last; record = record.next) sum ^= record.guess.fetch();
  store<u32>(FETCHED, sum);
}
