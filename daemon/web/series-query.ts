// Reads the parameters of the routes that list and remove series.
import { Problem } from '../../protocol/api/problem.js';
import { RegexPool } from '../../protocol/mapping/regex-pool.js';
import { SelectorMatcher } from '../../protocol/selector/matcher.js';
import { parseSelector } from '../../protocol/selector/parser.js';
import { MAX_PATTERN_SIZE, patternSize } from '../../protocol/selector/pattern.js';
import { NAME_LABEL, type Selector, SelectorError } from '../../protocol/selector/selector.js';

export const MATCH = 'match[]';
const MAX_SELECTORS = 16;

/** A mistyped or repeated parameter is refused: passing it over would select more, or less, than was meant. */
export function requireOnly(query: URLSearchParams, names: readonly string[]): void {
  const given = [...query.keys()];
  if (given.every((name, i) => names.includes(name) && (name === MATCH || given.indexOf(name) === i))) return;
  const but = names.includes(MATCH) ? ` but for ${MATCH}` : '';
  throw new Problem('bad_request', `this route takes ${names.join(', ')}, each once at most${but}`);
}

/** A matcher for each `match[]`, narrowed to `metric` if that is given. With neither, one matcher selects everything. */
export function matchersOf(query: URLSearchParams): SelectorMatcher[] {
  const texts = query.getAll(MATCH);
  if (texts.length > MAX_SELECTORS) throw new Problem('bad_request', `give ${MAX_SELECTORS} selectors at most`);
  const metric = query.get('metric');
  const ofMetric: Selector = metric ? [{ label: NAME_LABEL, operator: '=', value: metric }] : [];
  const pool = new RegexPool();
  let patternSizes = 0;
  return (texts.length > 0 ? texts : ['{}']).map((text) => {
    const selector = selectorOf(text);
    for (const { operator, value } of selector) if (operator.endsWith('~')) patternSizes += patternSize(value);
    if (patternSizes > MAX_PATTERN_SIZE) {
      throw new Problem(
        'bad_request',
        `the selectors' regular expressions may have ${MAX_PATTERN_SIZE} characters in all`,
      );
    }
    return new SelectorMatcher([...ofMetric, ...selector], pool);
  });
}

function selectorOf(text: string): Selector {
  try {
    return parseSelector(text);
  } catch (error) {
    throw error instanceof SelectorError ? new Problem('bad_request', error.message) : error;
  }
}
