import type { RE2JS } from 're2js';

/** A regular expression in Go's syntax, matched in time linear in the text. */
export interface Regex {
  readonly groups: number;
  /** The numbers of the groups with each name. Go lets several groups share one. */
  readonly named: ReadonlyMap<string, readonly number[]>;
  /** About how much memory the compiled program takes. */
  readonly programBytes: number;
  readonly compiled: RE2JS;
}

/** The fields of re2js's instructions that decide their size. */
export interface Instruction {
  readonly runes?: ArrayLike<number> | null;
  readonly next?: ArrayLike<number> | null;
}

const INSTRUCTION_BYTES = 96;
const RUNE_BYTES = 8;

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
  const { inst: instructions } = compiled.re2().prog as { inst: Instruction[] };
  let programBytes = instructions.length * INSTRUCTION_BYTES;
  // The copies that a repeat such as `{100}` makes share one list of characters.
  for (const runes of new Set(instructions.map(({ runes }) => runes)))
    programBytes += (runes?.length ?? 0) * RUNE_BYTES;
  return { groups: compiled.groupCount(), named, programBytes, compiled };
}
