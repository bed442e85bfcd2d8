import type { Label } from './row.js';

const NEEDS_ESCAPE = /[\\"\n]/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/gs;

/** Spells labels as the text format does between its braces. Shared memory keys a series by this text. */
export function labelText(labels: readonly Label[]): string {
  let text = '';
  for (const [name, value] of labels) {
    const escaped = NEEDS_ESCAPE.test(value) ? value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n') : value;
    text += `${text === '' ? '' : ','}${name}="${escaped}"`;
  }
  return text;
}

export function parseLabelText(text: string): Label[] {
  const labels: Label[] = [];
  for (let match = LABEL.exec(text); match; match = LABEL.exec(text)) {
    const value = match[2];
    labels.push([match[1], value.includes('\\') ? value.replace(/\\(.)/gs, unescape) : value]);
  }
  return labels;
}

function unescape(_: string, char: string): string {
  return char === 'n' ? '\n' : char;
}
