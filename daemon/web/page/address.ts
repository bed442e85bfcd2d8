// All that the reader has chosen is in the address, after the `#`, so that a link shows a colleague the same view.
import type { RecentWindow, WINDOW_MS } from '../../../protocol/api/web-port.js';

const CHOICES = ['view', 'api', 'error', 'search', 'errorsOnly', 'metric', 'match', 'window', 'sort', 'rows'] as const;

/** A choice that is empty or missing has its default. */
export type Place = { readonly [Choice in (typeof CHOICES)[number]]?: string | null };

/** The page can import only types from the daemon, so the type holds these lengths equal to the daemon's. */
export const SPANS: { readonly [Name in RecentWindow]: { short: string; long: string; ms: (typeof WINDOW_MS)[Name] } } =
  {
    '1m': { short: '1 min', long: 'minute', ms: 60_000 },
    '5m': { short: '5 min', long: '5 minutes', ms: 300_000 },
    '1h': { short: '1 hour', long: 'hour', ms: 3_600_000 },
  };

const NAMED_VIEWS = ['meters', 'series', 'bad-lines', 'daemon', 'connect'] as const;

export type ViewName = (typeof NAMED_VIEWS)[number] | 'overview' | 'detail';

export function placeOf(hash: string): Place {
  const given = new URLSearchParams(hash.slice(1));
  return Object.fromEntries(CHOICES.map((name) => [name, given.get(name)]));
}

export function linkTo(place: Place): string {
  return `#${queryOf(Object.fromEntries(CHOICES.map((name) => [name, place[name]])))}`;
}

/** Leaves out the parameters that are empty. */
export function queryOf(parameters: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return String(new URLSearchParams(given));
}

export function viewOf(place: Place): ViewName {
  const named = NAMED_VIEWS.find((name) => name === place.view);
  if (named) return named;
  if (place.api || place.error) return 'detail';
  // Runbooks hold links that filter the meters without naming a view.
  return place.search || place.errorsOnly || place.sort ? 'meters' : 'overview';
}

export function spanOf(place: Place): RecentWindow {
  return place.window === '1m' || place.window === '1h' ? place.window : '5m';
}

/** Goes to `place`. What is typed replaces the present entry of the history, so that Back does not undo each letter. */
export function go(place: Place, how: 'assign' | 'replace' = 'assign'): void {
  location[how](linkTo(place));
}

/** The link to a trace. Whatever a sender put into the id stays one piece of the address, or there is no link. */
export function traceLink(template: string | null, traceId: string): string | undefined {
  // A browser takes these two for steps in the path, however they are encoded.
  if (!template || traceId === '.' || traceId === '..') return undefined;
  const piece = encodeURIComponent(traceId.replace(/\p{Cs}/gu, '\ufffd'));
  return template.replaceAll('{traceId}', () => piece);
}
