// Finds the place in a line that a refusal blames. This is slow, and so is done only for a line that will be shown.
import { isDecimal } from '../model/decimal.js';
import { escapeName } from '../model/names.js';
import type { Culprit, TextRange } from '../model/refusal.js';
import { findInJson } from './json-fault.js';
import { skipPadding, trimmedEnd } from './line-text.js';

/** A line of a log, or the name of an OTLP point, can be refused for the same reasons, and has none of these parts. */
const STATSD_WITH_ONE_TYPE = /^([^:]*:[^|]*)\|(?:ms|[cmghds])(?:\|@[^|:]*)?(?=$|\|[^@])/i;
/** A tag in any style, and its name. */
const TAG = /(?<=[#,;[])([^#,;[\]|:=]+)(?:[:=][^,;\]|]*)?/g;

/** Returns the place in `bytes.toString()`, if it is known. */
export function findFault(bytes: Buffer, culprit: Culprit | undefined): TextRange | undefined {
  if (culprit === undefined) return undefined;
  if (culprit === 'encoding') return firstBadByte(bytes);
  const start = skipPadding(bytes, 0, bytes.length);
  const found = findInText(bytes.toString('utf8', start, trimmedEnd(bytes, start, bytes.length)), culprit);
  const padding = bytes.toString('utf8', 0, start).length;
  return found && { start: padding + found.start, end: padding + found.end };
}

function findInText(text: string, culprit: Exclude<Culprit, 'encoding'>): TextRange | undefined {
  if (culprit === 'end') return { start: text.length, end: text.length };
  if (typeof culprit === 'object' && 'start' in culprit) return culprit;
  if (text[0] === '{') return findInJson(text, culprit);
  const head = STATSD_WITH_ONE_TYPE.exec(text)?.[1];
  if (head === undefined) return undefined;
  if (culprit === 'name') return { start: 0, end: head.slice(1).search(/[#,;[:]|$/) + 1 };
  if (culprit === 'value') {
    const parts = head.split(':');
    const nameParts = Math.max(1, parts.findLastIndex((part) => !isDecimal(part)) + 1);
    return { start: Math.min(parts.slice(0, nameParts).join(':').length + 1, head.length), end: head.length };
  }
  if (culprit === 'syntax' || 'key' in culprit) return undefined;
  // The value of a tag in the name ends before the line's own value.
  const tags = `${text.slice(0, head.lastIndexOf(':')).padEnd(head.length, '|')}${text.slice(head.length)}`;
  const tag = [...tags.matchAll(TAG)].find(([, name]) => escapeName(name) === culprit.label);
  return tag && { start: tag.index, end: tag.index + tag[0].length };
}

/** Decoding puts U+FFFD for bad bytes, and so does a sender that has decoded some. Only the sender's is there as bytes. */
function firstBadByte(bytes: Buffer): TextRange | undefined {
  let byte = 0;
  let start = 0;
  for (const before of bytes.toString().split('\ufffd').slice(0, -1)) {
    byte += Buffer.byteLength(before);
    start += before.length;
    if (bytes.toString('hex', byte, (byte += 3)) !== 'efbfbd') return { start, end: start + 1 };
    start++;
  }
  return undefined;
}
