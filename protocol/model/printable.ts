/**
 * C0 and C1 controls, DEL, line and paragraph separators, marks that reorder text, halves of a surrogate pair, and
 * characters without width, but for the two joiners, which emoji and some scripts need.
 */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Cs}\u00ad\u200b\u2060-\u2064\ufeff]/gu;
const SHORT_ESCAPES: Record<string, string | undefined> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/**
 * Makes anyone's text safe for one line of a terminal: what could move the cursor, change colours or reorder the
 * line becomes a visible escape. The escapes are JSON's, so one line of JSON keeps its meaning.
 */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
