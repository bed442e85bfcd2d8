// Warns of rules that lose names to other rules, where the file's order does not show it or makes them useless.
import type { StatType } from '../model/shape.js';
import type { YamlFile } from '../yaml/file.js';
import { quote } from '../yaml/value.js';
import { type MappingConfig, type Rule, STAT_TYPES, takesType } from './config.js';
import { GlobTrie } from './glob-trie.js';
import { findCommonName, type SearchBudget } from './overlap.js';
import { compileRegex } from './regex.js';

/** Each regular expression is compared with each glob below it. This keeps that to a fraction of a second. */
const MAX_SEARCH_STEPS = 1_000_000;

type TypedTrie = { readonly type: StatType; readonly globs: GlobTrie };

export function warnOfHiddenRules({ rules, ordered }: MappingConfig, file: YamlFile): void {
  const tries = STAT_TYPES.map((type) => ({ type, globs: new GlobTrie(ordered) }));
  addGlobs(rules, tries, file);
  warnOfHiddenRegexes(rules, tries, file);
}

/** Warns of each glob that can never win. A glob covers another if it matches the other's text as a name. */
function addGlobs(rules: readonly Rule[], tries: readonly TypedTrie[], file: YamlFile): void {
  rules.forEach((rule, rank) => {
    if (rule.matchType !== 'glob') return;
    const winners = tries
      .filter(({ type }) => takesType(rule, type))
      .map(({ globs }) => {
        globs.add(rule.match, rank);
        return globs.find(rule.match) ?? rank;
      });
    if (winners.includes(rank)) return;
    file.warn(rule.line, `${quote(rule.match)} never wins: the rule at line ${rules[winners[0]].line} comes first`);
  });
}

/** Globs go first wherever they stand. Each warning gives a name that shows it, so none is a false alarm. */
function warnOfHiddenRegexes(rules: readonly Rule[], tries: readonly TypedTrie[], file: YamlFile): void {
  const budget = { steps: MAX_SEARCH_STEPS };
  const globRanks = rules.flatMap(({ matchType }, rank) => (matchType === 'glob' ? [rank] : []));
  for (const [rank, rule] of rules.entries()) {
    if (rule.matchType !== 'regex') continue;
    const globsBelow = globRanks.filter((each) => each > rank).map((each) => rules[each].match);
    if (globsBelow.length === 0) return;
    for (const name of sharedNames(rule, globsBelow, budget)) {
      const winner = tries
        .map(({ type, globs }) => (takesType(rule, type) ? (globs.find(name) ?? -1) : -1))
        .find((each) => each > rank && !(rule.drop && rules[each].drop));
      if (winner === undefined) continue;
      const { match, line } = rules[winner];
      file.warn(
        rule.line,
        `the glob ${quote(match)} at line ${line} hides this regular expression for names such as ${quote(name)}: ` +
          'globs go first, wherever they stand',
      );
      break;
    }
    if (budget.steps < 0) {
      return file.warn(rule.line, 'too many globs follow to check whether they hide this or later regular expressions');
    }
  }
}

/** Yields names that match both the rule's regular expression and one of the globs. */
function* sharedNames(rule: Rule, globs: readonly string[], budget: SearchBudget): Generator<string> {
  const regex = compileRegex(rule.match);
  for (const glob of globs) {
    // An expression that is not anchored may also match further on, in the glob's own text.
    const name = findCommonName(regex, glob, budget) ?? glob.replaceAll('*', 'x');
    if ((budget.steps -= name.length) < 0) return;
    if (regex.compiled.test(name)) yield name;
  }
}
