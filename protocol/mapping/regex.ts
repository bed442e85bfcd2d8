import type { Captures } from './template.js';

/** A regular expression in Go's syntax, matched in time linear in the text. */
export interface Regex {
  readonly groups: number;
  readonly named: ReadonlyMap<string, number>;
  /** The leftmost match, anywhere in `text`. */
  readonly find: (text: string) => Captures | undefined;
}

/** Throws if `source` is invalid. */
export function compileRegex(source: string): Regex {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a mapping without regular expressions never pays for it
  const { RE2JS } = require('re2js') as typeof import('re2js');
  const compiled = RE2JS.compile(source);
  return {
    groups: compiled.groupCount(),
    named: new Map(Object.entries(compiled.namedGroups())),
    // Most rules do not match most names, and finding that out is far cheaper without captures.
    find: (text) => (compiled.test(text) ? (compiled.exec(text) as Captures) : undefined),
  };
}
