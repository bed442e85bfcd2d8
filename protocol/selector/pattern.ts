// The regular expressions of selectors: how they are anchored, and how large they may be.
import { compileRegex } from '../mapping/regex.js';

/** The limit for all the expressions of a selector. The time that a match takes grows with this size. */
export const MAX_PATTERN_SIZE = 2000;

/** One piece of an expression: a counted repeat, quoted text, an escape, a class, or any other character. */
const PIECE =
  /\{(\d+)(?:,(\d*))?\}|\\Q.*?(?:\\E|$)|\\[pPx]\{\^?\w*\}|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*(?:\]|\\?$)|./gs;

/** As in Prometheus, an expression must match the whole value, and `.` matches a line break too. */
export function anchored(source: string): string {
  return `^(?s:${source})$`;
}

/** Throws if the expression is invalid. */
export function checkPattern(source: string): void {
  // Checked alone too, because the brackets around it would make `a)|(b` valid.
  compileRegex(source);
  compileRegex(anchored(source));
}

/**
 * About how many characters the expression has once its repeats are written out: `(ab){3}` has 12. This is worked out
 * from the text, because compiling a short expression with large repeats can take seconds.
 */
export function patternSize(source: string): number {
  const sizesAtOpenGroups: number[] = [];
  let size = 0;
  let lastSize = 0;
  for (const [piece, least, most] of source.matchAll(PIECE)) {
    if (least !== undefined) {
      const repeatedSize = lastSize * Math.max(1, Math.min(Number(most || least), MAX_PATTERN_SIZE + 1));
      size += repeatedSize - lastSize;
      lastSize = repeatedSize;
      if (size > MAX_PATTERN_SIZE) break;
      continue;
    }
    if (piece === '(') sizesAtOpenGroups.push(size);
    lastSize = piece.startsWith('\\Q') ? piece.length : 1;
    size += lastSize;
    if (piece === ')') lastSize = size - (sizesAtOpenGroups.pop() ?? 0);
  }
  return size;
}
