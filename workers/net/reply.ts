import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Problem } from '../../protocol/api/problem.js';

/** Ends the response with `body` as JSON. A string is taken to be JSON already. */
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
  sendJson(response, problem.document, problem.status, headersOfProblem(problem));
}

export function headersOfProblem({ status, extra }: Problem): OutgoingHttpHeaders {
  return { ...((status === 429 || status === 503) && { 'Retry-After': '1' }), ...extra.headers };
}
