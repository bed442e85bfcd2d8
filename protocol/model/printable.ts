/** C0 and C1 controls, DEL, line and paragraph separators, marks that reorder text, and halves of a surrogate pair. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Cs}]/gu;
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
