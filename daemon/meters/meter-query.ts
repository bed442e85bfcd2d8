// Reads the parameters of the routes for meters. An empty parameter counts as not given.
import { Problem } from '../../protocol/api/problem.js';
import type { RecentWindow } from '../../protocol/api/web-port.js';
import { isFailing, labelValueIn } from '../../protocol/model/error-pair.js';
import { parseLabelText } from '../../protocol/model/label-text.js';
import type { Label } from '../../protocol/model/row.js';
import { isTrue } from '../../workers/net/request.js';

const MAX_SEARCH_WORDS = 8;

export type MeterFilter = (labelText: string) => boolean;

/** The first of `choices` is the default. */
export function choiceOf<Choice extends string>(
  query: URLSearchParams,
  name: string,
  choices: readonly Choice[],
): Choice {
  const choice = choices.find((each) => each === (query.get(name) || choices[0]));
  if (!choice) throw new Problem('bad_request', `${name} must be one of ${choices.join(', ')}`);
  return choice;
}

export function windowOf(query: URLSearchParams): RecentWindow {
  return choiceOf(query, 'window', ['5m', '1m', '1h']);
}

/** Returns nothing if every meter passes. */
export function filterOf(query: URLSearchParams, apiLabel: string): MeterFilter | undefined {
  const filters: MeterFilter[] = [];
  const api = query.get('api');
  if (api) filters.push((text) => labelValueIn(text, apiLabel) === api);
  const error = query.get('error');
  if (error) filters.push((text) => labelValueIn(text, 'error') === error);
  if (query.get('errorsOnly') && isTrue(query, 'errorsOnly')) filters.push(isFailing);

  const words =
    query
      .get('search')
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (words.length > MAX_SEARCH_WORDS) {
    throw new Problem('bad_request', `search takes at most ${MAX_SEARCH_WORDS} words`);
  }
  // A search decodes all labels, so it comes last.
  if (words.length > 0) filters.push((text) => hasWords(parseLabelText(text), words));
  return filters.length === 0 ? undefined : (text) => filters.every((filter) => filter(text));
}

/** A word without "=" is matched against values only, or "error" and "api" would match every meter. */
function hasWords(labels: readonly Label[], words: readonly string[]): boolean {
  return words.every((word) =>
    labels.some((label) => (word.includes('=') ? label.join('=') : label[1]).toLowerCase().includes(word)),
  );
}
