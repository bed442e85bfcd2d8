/*
 * Finds a request's route in Express. `request.route` has only the last part, and `request.baseUrl` has real ids and is
 * emptied when an error leaves a router. So the way through the routers is noted as it is taken. Express sets
 * `request.params` at each step, and that is the one moment at which a mount's path and its parameters are both at hand.
 */
import type { IncomingMessage } from 'node:http';
import { guessRoute } from '../../request/route.js';
import { type PathParameters, restorePattern } from './parameters.js';

/** How many paths of mounts are remembered. Past that, a request under a new one is named by its path. */
const MAX_MOUNTS = 1000;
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
  /** Express matches a mount in any letter case. By its lower case, this has the spelling that came first. */
  private readonly spellings = new Map<string, string>();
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
    const base = mountPattern && this.spell(mountPattern);
    return base && (path === '/' ? base : base + path);
  }

  private spell(pattern: string): string | undefined {
    const key = pattern.toLowerCase();
    if (!this.spellings.has(key) && this.spellings.size < MAX_MOUNTS) this.spellings.set(key, pattern);
    return this.spellings.get(key);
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
  // A regular expression may match ids without naming them.
  return before === undefined || pattern === undefined ? undefined : before + guessRoute(pattern);
}
