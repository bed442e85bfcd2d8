import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';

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
