import type { LineFields } from './format.js';

/** A key with its value, a key alone, or a quoted text without a key. A quote may lack its end, which keeps this linear. */
const TOKEN = /([^\s="]+)(?:=(?:"((?:[^"\\]|\\.)*)"?|(\S*)))?|"(?:[^"\\]|\\.)*"?/gs;
const ESCAPED: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/** Reads `key=value key="quoted value"`. Other words are passed over, and of two equal keys the later wins. */
export function parseLogfmt(line: string): LineFields {
  const fields = new Map<string, string>();
  for (const [, key, quoted, bare] of line.matchAll(TOKEN)) {
    const value = quoted?.replace(/\\(u[\da-fA-F]{4}|.)/gs, unescape) ?? bare;
    if (value !== undefined) fields.set(key, value);
  }
  return (name) => fields.get(name);
}

function unescape(_: string, escape: string): string {
  return escape.length > 1 ? String.fromCharCode(parseInt(escape.slice(1), 16)) : (ESCAPED[escape] ?? escape);
}
