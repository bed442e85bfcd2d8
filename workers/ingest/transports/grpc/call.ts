// One unary gRPC call: a request of one message, and a reply of one message with its status in the trailers.
import type { IncomingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { Problem } from '../../../../protocol/api/problem.js';
import { grpcCodeOf, successBody } from '../../../../protocol/otlp/replies.js';
import { NO_LOGS, type Signal } from '../../../../protocol/otlp/signal.js';
import type { Authenticator } from '../../../net/authenticator.js';
import { senderOf } from '../../../net/socket-address.js';
import { Body } from '../http/body.js';
import type { ServerOptions } from '../server.js';

const METHODS = new Map<string | undefined, Signal | 'logs'>([
  ['/opentelemetry.proto.collector.trace.v1.TraceService/Export', 'traces'],
  ['/opentelemetry.proto.collector.metrics.v1.MetricsService/Export', 'metrics'],
  ['/opentelemetry.proto.collector.logs.v1.LogsService/Export', 'logs'],
]);
/** Before each message: a byte that says whether it is compressed, and its length in four. */
const PREFIX_BYTES = 5;
const GRPC_TYPE = /^application\/grpc(?:\+proto)?\s*(?:;|$)/i;
const REPLY_HEADERS = { ':status': 200, 'content-type': 'application/grpc', 'grpc-accept-encoding': 'gzip' };
const LIMIT_NAME = '--http.max-request-size';
/** HTTP/2's code for a stream that is no longer wanted. */
const CANCEL = 8;

/** Never rejects. */
export async function serveCall(
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  authenticator: Authenticator,
  options: ServerOptions,
): Promise<void> {
  const { context, settings } = options;
  // A stream that its client resets emits an error, which only ends the call.
  stream.on('error', () => undefined);
  // The time runs while the client sends its request, and again while it reads the reply.
  const timer = setTimeout(() => isCommitting || stream.close(CANCEL), settings.requestTimeoutMs);
  stream.once('close', () => clearTimeout(timer));
  let isCommitting = false;
  const bodies = [0, 1].map(() => new Body(context.stats, settings.maxBytesInFlight));
  try {
    if (authenticator.required) await authenticator.demand(headers.authorization);
    const signal = signalOf(headers);
    const sender = stream.session ? senderOf(stream.session.socket) : null;
    const readBody = async (): Promise<Buffer[]> => {
      const blocks = await readMessage(stream, headers, bodies, settings.maxRequestBytes);
      isCommitting = true;
      return blocks;
    };
    const intake = await options.otlp();
    const partial = await intake.take({
      signal,
      encoding: 'protobuf',
      transport: 'grpc',
      sender: () => sender,
      readBody,
    });
    sendMessage(stream, successBody(signal, 'protobuf', partial));
  } catch (error) {
    if (error instanceof Problem) context.countProblem(error);
    else context.log('error', 'serving a request failed', { cause: inspect(error) });
    sendStatus(stream, headers, error instanceof Problem ? error : new Problem('internal', "see the daemon's log"));
  }
  for (const body of bodies) body.release();
  isCommitting = false;
  if (!stream.destroyed) timer.refresh();
}

function signalOf(headers: IncomingHttpHeaders): Signal {
  if (headers[':method'] !== 'POST' || !GRPC_TYPE.test(headers['content-type'] ?? '')) {
    throw new Problem('unsupported_encoding', 'this port takes gRPC; OTLP over HTTP goes to --http.listen-address');
  }
  const signal = METHODS.get(headers[':path']);
  if (signal === 'traces' || signal === 'metrics') return signal;
  throw new Problem('not_found', signal ? NO_LOGS : "this port serves only OTLP's Export of traces and of metrics");
}

async function readMessage(
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  [framed, inflated]: Body[],
  maxBytes: number,
): Promise<Buffer[]> {
  // The first block is never small unless it is the only one, so it has the whole prefix.
  const message = await framed.collect(stream, false, maxBytes, LIMIT_NAME, PREFIX_BYTES);
  const length = message.reduce((sum, block) => sum + block.length, -PREFIX_BYTES);
  if (length < 0 || message[0][0] > 1 || message[0].readUInt32BE(1) !== length) {
    throw new Problem('bad_request', 'a call must have exactly one whole message');
  }
  const isCompressed = message[0][0] === 1;
  message[0] = message[0].subarray(PREFIX_BYTES);
  if (!isCompressed) return message;
  if (headers['grpc-encoding'] !== 'gzip') {
    throw new Problem('unsupported_encoding', 'send the message as it is, or with gzip');
  }
  // Held twice, a large message could be too much for the limit on bytes in flight each time that it is sent.
  framed.release();
  return inflated.collect(Readable.from(message), true, maxBytes, LIMIT_NAME);
}

function sendMessage(stream: ServerHttp2Stream, message: Buffer): void {
  if (stream.destroyed || stream.closed) return;
  const framed = Buffer.alloc(PREFIX_BYTES + message.length);
  framed.writeUInt32BE(message.length, 1);
  message.copy(framed, PREFIX_BYTES);
  stream.respond(REPLY_HEADERS, { waitForTrailers: true });
  stream.once('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 })).end(framed);
}

function sendStatus(stream: ServerHttp2Stream, request: IncomingHttpHeaders, { status, message }: Problem): void {
  if (stream.destroyed || stream.closed || stream.headersSent) return;
  const headers = {
    ...REPLY_HEADERS,
    // A client that does not know gRPC would take a 200 for a success.
    ':status': GRPC_TYPE.test(request['content-type'] ?? '') ? 200 : status,
    'grpc-status': grpcCodeOf(status),
    'grpc-message': message.replace(/[^ -$&-~]/gu, encodeURIComponent),
  };
  stream.respond(headers, { endStream: true });
  // The rest is read and dropped, or the sender might never see the answer.
  stream.resume();
}
