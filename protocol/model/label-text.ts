import type { Label } from './row.js';

const NEEDS_ESCAPE = /[\\"\n]/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/gs;

export function escapeValue(value: string): string {
  return NEEDS_ESCAPE.test(value) ? value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n') : value;
}

/** Spells labels as the text format does between its braces. Shared memory keys a series by this text. */
export function labelText(labels: readonly Label[]): string {
  let text = '';
  for (const [name, value] of labels) {
    text += `${text === '' ? '' : ','}${name}="${escapeValue(value)}"`;
  }
  return text;
}

/** Reads what `labelText` has spelled. */
export function parseLabelText(text: string): Label[] {
  return text.includes('\\') ? parseWithEscapes(text) : parseWithoutEscapes(text);
}

/** Without escapes, each quote opens or closes a value. Looking for them is quicker than the pattern. */
function parseWithoutEscapes(text: string): Label[] {
  const labels: Label[] = [];
  for (let start = 0, open = text.indexOf('"'); open >= 0; open = text.indexOf('"', start)) {
    const close = text.indexOf('"', open + 1);
    if (close < 0) break;
    labels.push([text.slice(start, open - '='.length), text.slice(open + 1, close)]);
    start = close + '",'.length;
  }
  return labels;
}

function parseWithEscapes(text: string): Label[] {
  const labels: Label[] = [];
  for (let match = LABEL.exec(text); match; match = LABEL.exec(text))
    labels.push([match[1], match[2].replace(/\\(.)/gs, unescape)]);
  return labels;
}

function unescape(_: string, char: string): string {
  return char === 'n' ? '\n' : char;
}
