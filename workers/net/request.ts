import type { IncomingMessage } from 'node:http';
import { Problem } from '../../protocol/api/problem.js';

/** All requests without a query share this one, so nothing may change it. */
const NO_QUERY = new URLSearchParams();

export function requireMethod({ method }: IncomingMessage, ...allowed: string[]): void {
  if (allowed.includes(method ?? '')) return;
  throw new Problem('method_not_allowed', `use ${allowed.join(' or ')}`, { headers: { Allow: allowed.join(', ') } });
}

/** Refuses cross-site requests, so that a page in someone's browser cannot write to the daemon. */
export function requireOwnOrigin({ headers: { origin, host } }: IncomingMessage): void {
  if (origin === undefined || (URL.canParse(origin) && new URL(origin).host === host?.toLowerCase())) return;
  throw new Problem('forbidden_origin', 'the Origin header names another site');
}

/** Splits a request's target. `URL` is slower, and would resolve `..` and read `//x` as a host. */
export function targetOf({ url = '' }: IncomingMessage): { path: string; query: URLSearchParams } {
  const mark = url.indexOf('?');
  if (mark < 0) return { path: url, query: NO_QUERY };
  return { path: url.slice(0, mark), query: new URLSearchParams(url.slice(mark + 1)) };
}

/** Reads a boolean query parameter. One without a value counts as true. */
export function isTrue(query: URLSearchParams, name: string): boolean {
  const value = query.get(name)?.toLowerCase() ?? 'false';
  if (value === 'true' || value === '1' || value === '') return true;
  if (value === 'false' || value === '0') return false;
  throw new Problem('bad_request', `${name} must be true or false`);
}

/** Reads the parameter `limit`. An empty one counts as not given. */
export function limitOf(query: URLSearchParams, byDefault: number, max: number): number {
  const text = query.get('limit');
  if (!text) return byDefault;
  if (/^\d+$/.test(text) && Number(text) <= max) return Number(text);
  throw new Problem('bad_request', `limit must be a whole number from 0 to ${max}`);
}
