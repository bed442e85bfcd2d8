// From a path to a route: by the user's patterns, or else by a guess at which segments are ids.

/** A longer path or name is taken for junk. It also leaves a series' key room for the other labels. */
export const MAX_GUESS_CHARS = 1024;

const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/[^/]*/i;
/** A UUID is found by the last rule of `isId`, unless it happens to have no digit. */
const ID = /^(?:-?\d+(?:\.\d+)?|[\da-f]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;
/** A query in what should be a route. The `?` of an optional parameter, as in `/users/:id?/posts`, is not one. */
const QUERY = /(?<!\(|[:{]\w{1,64})\?.*|\?(?![/}]|$).*/s;
/** Go's patterns start with their method, as in `GET /orders/{id}`. */
const METHOD_OF_ROUTE = /^([A-Z]+) +(?=\/)/;
const LONG_SEGMENT_CHARS = 20;
const SHORTEST_HEX_ID = 16;
const LAST_DIGIT = '9'.charCodeAt(0);

/** The path of a request's target, without origin, query, fragment and last `/`. Undefined if it has no path. */
export function barePath(target: string): string | undefined {
  const end = target.search(/[?#]/);
  let path = end < 0 ? target : target.slice(0, end);
  if (path[0] !== '/') {
    if (!ORIGIN.test(path)) return path === '*' ? path : undefined;
    path = path.replace(ORIGIN, '') || '/';
  }
  return path.length > 1 && path.endsWith('/') ? path.slice(0, -1) : path;
}

/** A route as a server tells it, without a query, and with its method apart if it has one. */
export function splitRoute(text: string | undefined): [method: string | undefined, route: string | undefined] {
  const route = text?.replace(QUERY, '');
  return [route?.match(METHOD_OF_ROUTE)?.[1], route?.replace(METHOD_OF_ROUTE, '')];
}

/** Puts `:id` for each segment of a bare path that looks like one. */
export function guessRoute(path: string): string {
  let route = '';
  let copied = 0;
  for (let start = 0, end: number; start < path.length; start = end + 1) {
    end = path.indexOf('/', start);
    if (end < 0) end = path.length;
    // A server pays for this on each request, so a short segment that starts with a letter is not even cut out.
    const mayBeId = end - start >= SHORTEST_HEX_ID || path.charCodeAt(start) <= LAST_DIGIT;
    if (!mayBeId || end === start || !isId(path.slice(start, end))) continue;
    route += `${path.slice(copied, start)}:id`;
    copied = end;
  }
  return route + path.slice(copied);
}

function isId(segment: string): boolean {
  return ID.test(segment) || (segment.length >= LONG_SEGMENT_CHARS && /\d/.test(segment));
}

/** Whether the text is a path in which a `*` stands last, if at all. */
export function isRoutePattern(text: string): boolean {
  return /^\/[^\s*?#]*\*?$/.test(text) && text.length <= MAX_GUESS_CHARS;
}

export interface RoutePattern {
  /** What stands between the slashes, or undefined for a parameter. */
  readonly segments: readonly (string | undefined)[];
  /** What may follow them: nothing but a last `/`, further segments, or any text. */
  readonly end: 'here' | 'segments' | 'anything';
}

export function parseRoutePattern(pattern: string): RoutePattern {
  const [, fixed, ending] = /^(.*?)(\/\*|\*|\/|)$/s.exec(pattern)!;
  const segments = fixed.split('/').map((segment) => (/^:./.test(segment) ? undefined : segment));
  return { segments, end: ending === '/*' ? 'segments' : ending === '*' ? 'anything' : 'here' };
}

/** Returns a test for bare paths. It takes linear time, since a parameter cannot cross a `/`. */
export function compileRoutePattern(pattern: string): RegExp {
  const { segments, end } = parseRoutePattern(pattern);
  const fixed = segments.map((segment) => segment?.replace(/\W/g, '\\$&') ?? '[^/]+').join('/');
  return new RegExp(`^${fixed}${{ here: '/?$', segments: '(?:/|$)', anything: '' }[end]}`);
}
