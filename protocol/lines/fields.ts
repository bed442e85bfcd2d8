// Tells the fields that may follow a line's type from the pieces of a tag that a `|` has cut apart.
import { Refusal, type TextRange } from '../model/refusal.js';
import type { StatsdSyntax } from './tags.js';

export const TIMESTAMP = /^T\d+$/;
export const KEYED_FIELD = /^[a-zA-Z_][\w.-]*:/;
/** Datadog's fields for a container and for external data, which hold lists of their own. */
const LIST_FIELD = /^[ce]:/;

const BAR_IN_TAG =
  "an unknown field follows the tags: a tag's value may not hold a |, or are two lines glued together?";

/** The place of `text`, which starts at `start` in its line. */
export function rangeOf(text: string, start: number): TextRange {
  return { start, end: start + text.length };
}

/**
 * Refuses a field after `|#` that is no field at all, or that has more tags in it, which would be lost. `at` is where it
 * starts in the line.
 */
export function checkAfterTags(field: string, at: number, syntax: StatsdSyntax): Refusal | undefined {
  return isPieceOfTags(field, syntax) ? new Refusal('malformed', BAR_IN_TAG, rangeOf(field, at)) : undefined;
}

function isPieceOfTags(field: string, { dialect }: StatsdSyntax): boolean {
  const isField = field === '' || field[0] === '@' || TIMESTAMP.test(field) || KEYED_FIELD.test(field);
  if (!isField) return true;
  const comma = field.indexOf(',');
  if (comma < 0) return false;
  const mayBeBareTag = dialect === 'dogstatsd' && !LIST_FIELD.test(field);
  return mayBeBareTag || /[:=]/.test(field.slice(comma));
}
