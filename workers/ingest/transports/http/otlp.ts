// OTLP/HTTP. It is loaded with the first such request.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Problem } from '../../../../protocol/api/problem.js';
import { failureBody, grpcCodeOf, type OtlpEncoding, successBody } from '../../../../protocol/otlp/replies.js';
import { NO_LOGS, type Signal } from '../../../../protocol/otlp/signal.js';
import { headersOfProblem } from '../../../net/reply.js';
import { requireMethod } from '../../../net/request.js';
import { senderOf } from '../../../net/socket-address.js';
import type { OtlpIntake } from '../../otlp/intake.js';

const CONTENT_TYPES: Record<OtlpEncoding, string> = { protobuf: 'application/x-protobuf', json: 'application/json' };

export async function serveExport(
  request: IncomingMessage,
  response: ServerResponse,
  signal: Signal | 'logs',
  intake: () => Promise<OtlpIntake>,
  readBody: () => Promise<Buffer[]>,
): Promise<void> {
  if (signal === 'logs') throw new Problem('not_found', NO_LOGS);
  requireMethod(request, 'POST');
  const encoding = encodingOfRequest(request);
  if (!encoding) {
    throw new Problem('unsupported_encoding', `set Content-Type to ${Object.values(CONTENT_TYPES).join(' or ')}`);
  }
  const sender = (): string | null => senderOf(request.socket);
  const partial = await (await intake()).take({ signal, encoding, transport: 'http', sender, readBody });
  send(response, 200, encoding, successBody(signal, encoding, partial));
}

/** An exporter expects a `Status` in the encoding of its request. Anybody else gets that as JSON. */
export function sendFailure(request: IncomingMessage, response: ServerResponse, problem: Problem): void {
  const encoding = encodingOfRequest(request) ?? 'json';
  const body = failureBody(encoding, grpcCodeOf(problem.status), problem.message);
  send(response, problem.status, encoding, body, headersOfProblem(problem));
}

function encodingOfRequest({ headers }: IncomingMessage): OtlpEncoding | undefined {
  const type = /^application\/(?:x-)?(protobuf|json)\s*(?:;|$)/i.exec(headers['content-type'] ?? '');
  return type?.[1].toLowerCase() as OtlpEncoding | undefined;
}

function send(response: ServerResponse, status: number, encoding: OtlpEncoding, body: Buffer, headers?: object): void {
  response.writeHead(status, { 'Content-Type': CONTENT_TYPES[encoding], 'Content-Length': body.length, ...headers });
  response.end(body);
}
