import { MAX_JSON_DEPTH } from '../model/limits.js';
import { escapeName } from '../model/names.js';
import type { TextRange } from '../model/refusal.js';
import { isStandIn } from './item-splitter.js';
import { parseJsonLine } from './json-line.js';

type JsonCulprit = 'syntax' | 'name' | 'value' | { readonly key: string } | { readonly label: string };

/** Ends a visit, which has no other way to stop. It is made once, because a stack trace is slow to take. */
const STOP = new Error('the visit has found the fault');

/** Returns the first fault of syntax or depth, or else the member of the line that is to blame. */
export function findInJson(text: string, culprit: JsonCulprit): TextRange | undefined {
  if (isStandIn(text)) return undefined;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a daemon that meets no bad JSON never pays for it
  const { visit } = require('jsonc-parser') as typeof import('jsonc-parser');
  const wanted = culprit === 'name' || culprit === 'value' ? memberFor(culprit, text) : culprit;
  if (!wanted) return undefined;
  let found: TextRange | undefined;
  let depth = 0;
  let key = '';
  let isAtCulprit = false;
  const stopAt = (start: number, length: number): never => {
    found = wanted === 'syntax' ? { start, end: start + length } : undefined;
    throw STOP;
  };
  const open = (start: number, length: number): void => {
    isAtCulprit = false;
    if (++depth > MAX_JSON_DEPTH) stopAt(start, length);
  };
  const close = (): void => void depth--;
  const onObjectProperty = (name: string, start: number, length: number): void => {
    if (wanted === 'syntax') return;
    if (depth === 1) key = name.toLowerCase();
    isAtCulprit =
      'key' in wanted
        ? depth === 1 && key === wanted.key
        : depth === 2 && key === 'labels' && escapeName(name) === wanted.label;
    if (isAtCulprit) found = { start, end: start + length };
  };
  try {
    visit(
      text,
      {
        onObjectBegin: open,
        onArrayBegin: open,
        onObjectEnd: close,
        onArrayEnd: close,
        onObjectProperty,
        onLiteralValue: (_, start, length) => {
          if (isAtCulprit) found = { start: found!.start, end: start + length };
        },
        onError: (_, start, length) => stopAt(start, length),
      },
      { disallowComments: true },
    );
  } catch (error) {
    if (error !== STOP) throw error;
  }
  return found;
}

/** An event does not hold the name of its metric. */
function memberFor(part: 'name' | 'value', text: string): { key: string } | undefined {
  if ('statsd' in parseJsonLine(text)) return { key: part === 'name' ? 'metric' : 'value' };
  return part === 'value' ? { key: 'count' } : undefined;
}
