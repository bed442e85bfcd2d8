/*
 * Finds a request's route in Express. `request.route` has only the last part, and `request.baseUrl` has real ids and is
 * emptied when an error leaves a router. So the way through the routers is noted as it is taken. Express sets
 * `request.params` at each step, and that is the one moment at which a mount's path and its parameters are both at hand.
 */
import type { IncomingMessage } from 'node:http';
import { guessRoute } from '../../request/route.js';
import { type PathParameters, restorePattern } from './parameters.js';
import { Spellings } from './spellings.js';

/** Segments that look like ids in a path, but that a mount has as a version or a name: `2`, `1.0`, `oauth2-authorization`. */
const FIXED_SEGMENT = /^(?:\d(?:\.\d{1,2})?|[a-z]+\d{0,2}(?:[._-][a-z]+\d{0,2})+)$/;
/** To follow a request takes time, so that stops if none of this many has met Express. It starts again with one that has. */
const TRIAL_REQUESTS = 100;
const TRAIL = Symbol('trail');

interface Mount {
  /** As `request.baseUrl` was under it. */
  readonly base: string;
  readonly parameters: PathParameters | undefined;
  readonly parent: Mount | undefined;
}

interface Trail {
  parameters?: PathParameters;
  /** The mount that the request is under now. */
  mount?: Mount;
  route?: ExpressRequest['route'];
  routeMount?: Mount;
}

interface ExpressRequest extends IncomingMessage {
  baseUrl?: string;
  originalUrl?: string;
  route?: { path?: string | RegExp | (string | RegExp)[] };
  [TRAIL]?: Trail;
}

const PARAMS: PropertyDescriptor & ThisType<ExpressRequest> = {
  configurable: true,
  enumerable: true,
  get() {
    return this[TRAIL]?.parameters;
  },
  set(parameters: PathParameters) {
    // A request that inherits from another must not change that one's parameters.
    const trail = Object.hasOwn(this, TRAIL) ? this[TRAIL]! : (this[TRAIL] = { ...this[TRAIL] });
    const base = this.baseUrl ?? '';
    while (trail.mount && trail.mount.base.length > base.length) trail.mount = trail.mount.parent;
    if (base.length > (trail.mount?.base.length ?? 0))
      trail.mount = { base, parameters: trail.parameters, parent: trail.mount };
    if (this.route !== trail.route) [trail.route, trail.routeMount] = [this.route, trail.mount];
    trail.parameters = parameters;
  },
};

export class ExpressRoutes {
  private readonly mounts = new Spellings();
  private requestsToFollow = TRIAL_REQUESTS;

  /** Call it before Express gets the request. */
  follow(request: IncomingMessage): void {
    if (this.requestsToFollow > 0) Object.defineProperty(request, 'params', PARAMS);
  }

  routeOf(request: ExpressRequest): string | undefined {
    if (request.originalUrl !== undefined) this.requestsToFollow = Infinity;
    else if (this.requestsToFollow > 0) this.requestsToFollow--;
    const trail = request[TRAIL];
    if (trail?.route?.path === undefined) return undefined;
    const path = String(trail.route.path);
    if (!trail.routeMount) return path;
    const mountPattern = patternOf(trail.routeMount);
    const base = mountPattern && this.mounts.of(mountPattern);
    return base && (path === '/' ? base : base + path);
  }
}

function patternOf({ base, parameters, parent }: Mount): string | undefined {
  const before = parent ? patternOf(parent) : '';
  const path = base.slice(parent?.base.length ?? 0);
  const all = Object.entries(parameters ?? {});
  // With `mergeParams`, the parameters of the mounts before it are among its own.
  const isInherited = ([name]: [string, unknown]): boolean => `${before}/`.includes(`/:${name}/`);
  const pattern =
    restorePattern(path, all) ??
    restorePattern(
      path,
      all.filter((each) => !isInherited(each)),
    );
  return before === undefined || pattern === undefined ? undefined : before + withoutIds(pattern);
}

/** A mount may be a regular expression, which matches ids without naming them. */
function withoutIds(pattern: string): string {
  if (guessRoute(pattern) === pattern) return pattern;
  return pattern.replace(/[^/]+/g, (segment) => (FIXED_SEGMENT.test(segment) ? segment : guessRoute(segment)));
}
