import type { RegexPool } from '../mapping/regex-pool.js';
import type { Captures } from '../mapping/template.js';
import { anchored } from '../selector/pattern.js';

export const DEFAULT_REGEX = '(.*)';

/** Matches expressions like `pod|container_id` and `(pod|container_id)`. */
const PLAIN_ALTERNATIVES = /^(?:([\w|]*)|\(([\w|]*)\))$/;
/** Matches the characters at the start of an expression that stand for themselves and cannot be left out. */
const LITERAL_START = /^(?:[\w;:@/,-](?![*?{]|\\Q|\(\?[\w-]*\)))*/;

/** The `regex` of a rule. The most common ones are matched without the library, which is then never loaded. */
export class RulePattern {
  /** All the texts that match, if the expression simply lists them. */
  readonly alternatives: ReadonlySet<string> | undefined;
  /** Returns the groups if the whole text matches. */
  readonly match: (text: string) => Captures | undefined;
  /** Every text that matches starts with this. */
  private readonly start: string;

  constructor(regex: string, pool: RegexPool) {
    const plain = PLAIN_ALTERNATIVES.exec(regex);
    const alternatives = plain ? new Set((plain[1] ?? plain[2]).split('|')) : undefined;
    this.alternatives = alternatives;
    this.start = /[|)]/.test(withoutGroups(regex)) ? '' : LITERAL_START.exec(regex)![0];
    if (alternatives) this.match = (text) => (alternatives.has(text) ? [text, text] : undefined);
    else if (regex === DEFAULT_REGEX) this.match = (text) => [text, text];
    else this.match = pool.add(anchored(regex));
  }

  /** Returns false only if no text that starts with `prefix` can match. */
  mayMatchAfter(prefix: string): boolean {
    if (this.alternatives) return [...this.alternatives].some((text) => text.startsWith(prefix));
    return this.start.startsWith(prefix) || prefix.startsWith(this.start);
  }
}

/** Takes out the innermost groups that hold no escape or class, so that a `|` inside one is not taken for a top one. */
function withoutGroups(regex: string): string {
  return /[\\[]/.test(regex) && regex.includes('|') ? '|' : regex.replace(/\\.|\([^()]*\)/gs, '');
}
