/** How many patterns are remembered. Past that, a request with a new one is named by its path. */
const MAX_PATTERNS = 1000;

/**
 * Keeps one spelling for each pattern that was rebuilt from a request's path. A framework may match in any letter case, so
 * a scanner could otherwise make one route into endless APIs.
 */
export class Spellings {
  private readonly byKey = new Map<string, string>();

  /** Returns the spelling that came first, or the declared one. */
  of(pattern: string): string | undefined {
    const key = keyOf(pattern);
    if (!this.byKey.has(key) && this.byKey.size < MAX_PATTERNS) this.byKey.set(key, pattern);
    return this.byKey.get(key);
  }

  /** Takes a route as the service has written it. Those are few, so the limit does not apply. */
  declare(route: string): void {
    this.byKey.set(keyOf(route), route);
  }
}

/** It leaves out what a path does not show: a parameter's `(expression)` or `?`, and a last `/`. */
function keyOf(pattern: string): string {
  return pattern.toLowerCase().replace(/\([^/]*\)|\?|\/$/g, '');
}
