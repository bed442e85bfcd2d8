import type { Reject } from '../api/web-port.js';
import { MAX_LINE_BYTES } from '../model/limits.js';
import type { Culprit, TextRange } from '../model/refusal.js';
import { findFault } from './fault.js';

const MAX_SHOWN_BYTES = 256;
/** So much is shown before a fault that lies far into a line. Even at three bytes each, that leaves room for the fault. */
const LEAD_UNITS = 64;

export type LineExcerpt = Required<Pick<Reject, 'line'>> & Pick<Reject, 'fault' | 'cutBefore' | 'cutAfter'>;

/** How many bytes of a line `excerptOf` looks at. Without a culprit that is its start, and one more character. */
export function bytesForExcerpt(culprit: Culprit | undefined): number {
  return culprit === undefined ? MAX_SHOWN_BYTES + 4 : MAX_LINE_BYTES;
}

/** Returns what is shown of a refused line: its start, or else the part around the fault. */
export function excerptOf(bytes: Buffer, culprit: Culprit | undefined): LineExcerpt {
  const text = bytes.toString();
  const fault = findFault(bytes, culprit);
  let shown = windowAt(text, 0);
  if (fault && fault.end > shown.end) {
    const latestStart = fault.start - LEAD_UNITS;
    // Near the end of a line there is room for more of what comes before.
    shown = windowAt(text, Math.min(latestStart, text.length - MAX_SHOWN_BYTES));
    if (fault.end > shown.end) shown = windowAt(text, latestStart);
  }
  const [before, after] = [shown.start > 0 ? '…' : '', shown.end < text.length ? '…' : ''];
  const moved = (offset: number): number => before.length + Math.min(offset, shown.end) - shown.start;
  return {
    line: before + text.slice(shown.start, shown.end) + after,
    ...(fault && { fault: { start: moved(fault.start), end: moved(fault.end) } }),
    ...(before && { cutBefore: true }),
    ...(after && { cutAfter: true }),
  };
}

/** Returns as many whole characters as may be shown, from about `start` on. */
function windowAt(text: string, start: number): TextRange {
  if (start < 0) start = 0;
  else if ((text.codePointAt(start - 1) ?? 0) > 0xffff) start++;
  return { start, end: start + new TextEncoder().encodeInto(text.slice(start), new Uint8Array(MAX_SHOWN_BYTES)).read };
}
