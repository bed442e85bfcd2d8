import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';

const PROBLEMS = {
  bad_request: [400, 'The request is not valid'],
  bad_lines: [400, 'Some lines were refused'],
  unauthorized: [401, 'Credentials are missing or wrong'],
  forbidden_origin: [403, 'Requests from other web sites are refused'],
  disabled: [403, 'This route is turned off'],
  not_found: [404, 'There is no such route'],
  unknown_producer: [404, 'There is no such producer'],
  method_not_allowed: [405, 'The route does not take this method'],
  fenced: [409, 'The producer has joined again since'],
  sequence_gap: [409, 'A batch is missing'],
  too_large: [413, 'The request is too large'],
  unsupported_encoding: [415, 'The content encoding is not supported'],
  busy: [429, 'The daemon is busy'],
  too_many_producers: [429, 'There are too many producers'],
  internal: [500, 'The daemon has a fault'],
  reload_failed: [500, 'The reload failed'],
  journal_unavailable: [503, 'The journal cannot be written'],
  not_ready: [503, 'The daemon is not ready'],
} as const;

export type ProblemCode = keyof typeof PROBLEMS;

/** Thrown to answer a request with an RFC 9457 problem document. */
export class Problem extends Error {
  constructor(
    readonly code: ProblemCode,
    detail: string,
    readonly extra: { members?: object; headers?: OutgoingHttpHeaders } = {},
  ) {
    super(detail);
  }

  get status(): number {
    return PROBLEMS[this.code][0];
  }

  get document(): object {
    const { code, status, message: detail } = this;
    return {
      type: `urn:meterd:problem:${code}`,
      title: PROBLEMS[code][1],
      status,
      code,
      detail,
      ...this.extra.members,
    };
  }
}

export function sendJson(
  response: ServerResponse,
  body: object | string,
  status = 200,
  headers?: OutgoingHttpHeaders,
): void {
  const text = `${typeof body === 'string' ? body : JSON.stringify(body)}\n`;
  const type = status < 400 ? 'application/json' : 'application/problem+json';
  response.writeHead(status, { 'Content-Type': type, 'Content-Length': Buffer.byteLength(text), ...headers }).end(text);
}

export function sendProblem(response: ServerResponse, problem: Problem): void {
  const { status } = problem;
  const retry = status === 429 || status === 503 ? { 'Retry-After': '1' } : undefined;
  sendJson(response, problem.document, status, { ...retry, ...problem.extra.headers });
}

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
