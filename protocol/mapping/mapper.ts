import type { Label } from '../model/row.js';
import { escapeName } from '../model/names.js';
import type { Shape, StatType } from '../model/shape.js';
import { type MappingConfig, type Rule, takesType } from './config.js';
import { matchGlob, splitGlob } from './glob.js';
import { GlobTrie } from './glob-trie.js';
import { RegexPool } from './regex-pool.js';
import { type Captures, expand } from './template.js';

export interface Mapped {
  readonly rule: Rule | undefined;
  readonly drop: boolean;
  /** The metric's name, already escaped. It is empty if the rule's template expanded to nothing. */
  readonly name: string;
  /** The labels that the rule sets. One with an empty value removes the line's tag of that name. */
  readonly labels: readonly Label[];
  readonly honorLabels: boolean;
  readonly scale: number;
  /** One rule and type always give the same object, so shapes can be compared by identity. */
  readonly shape: Shape;
}

/** A rule whose `match` fits a name, and why it won or lost. */
export interface Candidate {
  readonly rule: Rule;
  readonly outcome: 'won' | 'other_type' | 'later' | 'less_exact' | 'glob_first';
}

interface Matcher {
  readonly rule: Rule;
  readonly find: (name: string) => Captures | undefined;
}

const NO_LABELS: readonly Label[] = [];

/** Decides what a StatsD name becomes. Globs are tried first, all at once; then regular expressions, one by one. */
export class Mapper {
  readonly hasRules: boolean;
  private readonly matchers: readonly Matcher[];
  private readonly byType: Record<StatType, { readonly globs: GlobTrie; readonly regexes: readonly Matcher[] }>;

  constructor(private readonly config: MappingConfig) {
    this.hasRules = config.rules.length > 0;
    const pool = new RegexPool();
    this.matchers = config.rules.map((rule) => matcherOf(rule, pool));
    const gauge = this.index('gauge');
    this.byType = { counter: this.index('counter'), gauge, observer: this.index('observer'), set: gauge };
  }

  map(name: string, type: StatType): Mapped {
    const { globs, regexes } = this.byType[type];
    const rank = globs.find(name);
    for (const { rule, find } of rank === undefined ? regexes : [this.matchers[rank]]) {
      const captures = find(name);
      if (captures !== undefined) return apply(rule, captures, type);
    }
    const shape = this.config.shapes[type];
    return {
      rule: undefined,
      drop: false,
      name: escapeName(name),
      labels: NO_LABELS,
      honorLabels: false,
      scale: 1,
      shape,
    };
  }

  /** Returns every rule whose `match` fits `name`, in the file's order. It is slow, because it tries them all. */
  candidates(name: string, type: StatType): Candidate[] {
    const winner = this.map(name, type).rule;
    const outcomeOf = (rule: Rule): Candidate['outcome'] => {
      if (rule === winner) return 'won';
      if (!takesType(rule, type)) return 'other_type';
      if (rule.matchType !== winner?.matchType) return 'glob_first';
      return rule.matchType === 'glob' && !this.config.ordered && rule.match !== winner.match ? 'less_exact' : 'later';
    };
    return this.matchers.filter(({ find }) => find(name)).map(({ rule }) => ({ rule, outcome: outcomeOf(rule) }));
  }

  private index(type: StatType): Mapper['byType'][StatType] {
    const globs = new GlobTrie(this.config.ordered);
    const regexes: Matcher[] = [];
    this.matchers.forEach((matcher, rank) => {
      if (!takesType(matcher.rule, type)) return;
      if (matcher.rule.matchType === 'glob') globs.add(matcher.rule.match, rank);
      else regexes.push(matcher);
    });
    return { globs, regexes };
  }
}

function matcherOf(rule: Rule, pool: RegexPool): Matcher {
  if (rule.matchType === 'regex') return { rule, find: pool.add(rule.match) };
  const glob = splitGlob(rule.match);
  return { rule, find: (name) => matchGlob(glob, name) };
}

function apply(rule: Rule, captures: Captures, type: StatType): Mapped {
  return {
    rule,
    drop: rule.drop,
    name: escapeName(expand(rule.name, captures)),
    labels: rule.labels.map(([name, value]) => [name, expand(value, captures)]),
    honorLabels: rule.honorLabels,
    // The value of a set's line stands for a member, and is no amount.
    scale: type === 'set' ? 1 : rule.scale,
    shape: rule.shapes[type],
  };
}
