import type { Captures } from './template.js';

/** A regular expression in Go's syntax, matched in time linear in the text. */
export interface Regex {
  readonly groups: number;
  /** The numbers of the groups with each name. Go lets several groups share one. */
  readonly named: ReadonlyMap<string, readonly number[]>;
  /** Returns the leftmost match, anywhere in `text`. */
  readonly find: (text: string) => Captures | undefined;
}

/** Matches the start of a named group. It also consumes `\Q...\E`, escapes and classes, where such text is literal. */
const GROUP_NAME = /\(\?P?<(\w+)>|\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*(?:\]|\\?$)/gs;

/** Throws if `source` is invalid. */
export function compileRegex(source: string): Regex {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a mapping without regular expressions never pays for it
  const { RE2JS } = require('re2js') as typeof import('re2js');
  // re2js refuses a name that repeats, so each gets its offset appended.
  const unique = source.replace(GROUP_NAME, (text, name: string | undefined, offset: number) =>
    name ? `(?P<${name}_${offset}>` : text,
  );
  const compiled = RE2JS.compile(unique);
  const named = new Map<string, number[]>();
  for (const [uniqueName, group] of Object.entries(compiled.namedGroups())) {
    const name = uniqueName.slice(0, uniqueName.lastIndexOf('_'));
    named.set(name, [...(named.get(name) ?? []), group]);
  }
  return {
    groups: compiled.groupCount(),
    named,
    // Most rules do not match most names, and finding that out is far cheaper without captures. For `test`,
    // re2js builds a DFA of up to 8 MiB for each expression.
    find: (text) => (compiled.test(text) ? (compiled.exec(text) as Captures) : undefined),
  };
}
