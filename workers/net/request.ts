import type { IncomingMessage } from 'node:http';
import { Problem } from '../../protocol/api/problem.js';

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
  return {
    path: mark < 0 ? url : url.slice(0, mark),
    query: new URLSearchParams(mark < 0 ? undefined : url.slice(mark + 1)),
  };
}

/** Reads a boolean query parameter. One without a value counts as true. */
export function isTrue(query: URLSearchParams, name: string): boolean {
  const value = query.get(name)?.toLowerCase() ?? 'false';
  if (['true', '1', ''].includes(value)) return true;
  if (value === 'false' || value === '0') return false;
  throw new Problem('bad_request', `${name} must be true or false`);
}
