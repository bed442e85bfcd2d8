import type { IncomingMessage } from 'node:http';
import { Problem } from '../../protocol/api/problem.js';

export function requireMethod({ method }: IncomingMessage, ...allowed: string[]): void {
  if (allowed.includes(method ?? '')) return;
  throw new Problem('method_not_allowed', `use ${allowed.join(' or ')}`, { headers: { Allow: allowed.join(', ') } });
}

/** Keeps a web page that someone on this network has open from writing to the daemon. */
export function requireOwnOrigin({ headers: { origin, host } }: IncomingMessage): void {
  if (origin === undefined || (URL.canParse(origin) && new URL(origin).host === host?.toLowerCase())) return;
  throw new Problem('forbidden_origin', 'the Origin header names another site');
}

/** Splits a request's target without the cost, or the surprises, of a whole URL. */
export function targetOf({ url = '' }: IncomingMessage): { path: string; query: URLSearchParams } {
  const mark = url.indexOf('?');
  return {
    path: mark < 0 ? url : url.slice(0, mark),
    query: new URLSearchParams(mark < 0 ? undefined : url.slice(mark + 1)),
  };
}

/** A parameter that is given bare counts as true. */
export function isTrue(query: URLSearchParams, name: string): boolean {
  const value = query.get(name)?.toLowerCase() ?? 'false';
  if (['true', '1', ''].includes(value)) return true;
  if (value === 'false' || value === '0') return false;
  throw new Problem('bad_request', `${name} must be true or false`);
}
