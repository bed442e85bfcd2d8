import { errorOf } from './error-name.js';
import { OTHER_API, type RequestRules, type ServedRequest } from './request.js';
import { barePath, compileRoutePattern, guessRoute, MAX_GUESS_CHARS } from './route.js';

const METHODS = new Set(['GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'CONNECT', 'OPTIONS', 'TRACE', 'PATCH', 'QUERY']);
/** Control characters, and what bytes that were no UTF-8 have become. */
const JUNK = /[\p{Cc}\p{Cs}\ufffd]/u;

/**
 * How far an API can be trusted. Whoever counts the request must put `OTHER_API` for one that is not admitted.
 *
 * - `given`: the service or the operator has named it. It is always admitted.
 * - `guessed`: it is admitted if it is known, or if its service has fewer than `MAX_GUESSED_APIS` guessed ones.
 * - `doubted`: it is guessed, and the status is one that a scanner gets. It is admitted only if it is known.
 */
export type ApiStanding = 'given' | 'guessed' | 'doubted';

export interface RequestName {
  readonly api: string;
  readonly error: string;
  readonly standing: ApiStanding;
}

/** Names the meter of a request, for logs, spans and the client alike. The result depends on no earlier request. */
export class RequestNamer {
  private readonly patterns: readonly { readonly route: string; readonly matcher: RegExp }[];

  constructor(private readonly rules: Pick<RequestRules, 'routes' | 'minErrorStatus'>) {
    this.patterns = rules.routes.map((route) => ({ route, matcher: compileRoutePattern(route) }));
  }

  name(request: ServedRequest): RequestName {
    const [api, standing] = this.apiOf(request);
    return { api: api.toWellFormed(), error: errorOf(request, this.rules.minErrorStatus), standing };
  }

  private apiOf(request: ServedRequest): [api: string, standing: ApiStanding] {
    const { api, rpcMethod, rpcService, method, route, path, name, status = 0 } = request;
    if (api) return [api, 'given'];
    if (rpcMethod) return [rpcService ? `${rpcService}/${rpcMethod}` : rpcMethod, 'given'];
    if (route) return [`${methodOf(method)} ${route}`, 'given'];
    if (!path) return name && isReadable(name) ? [name, 'guessed'] : [OTHER_API, 'given'];

    const bare = barePath(path);
    if (bare === undefined) return [OTHER_API, 'given'];
    const pattern = this.patterns.find(({ matcher }) => matcher.test(bare));
    if (pattern) return [`${methodOf(method)} ${pattern.route}`, 'given'];
    const guess = guessRoute(bare);
    if (!isReadable(guess)) return [OTHER_API, 'given'];
    const isServed = (status >= 200 && status < 300) || (status >= 500 && status < 600);
    return [`${methodOf(method)} ${guess}`, isServed ? 'guessed' : 'doubted'];
  }
}

/** Whether the API has the form that a path gives. */
export function isPathApi(api: string): boolean {
  return /^[A-Z]+ [/*]/.test(api);
}

function methodOf(text = ''): string {
  if (METHODS.has(text)) return text;
  const method = text.toUpperCase();
  return METHODS.has(method) ? method : 'OTHER';
}

function isReadable(text: string): boolean {
  return text.length <= MAX_GUESS_CHARS && !JUNK.test(text);
}
