// Sends OTLP to a real daemon as bytes, so that a test can also send what no exporter would.
import { once } from 'node:events';
import { connect } from 'node:http2';
import { signalOf } from './requests.mjs';
import { decode, encode } from './schema.mjs';

/** The reply's `body` is decoded by its content type. */
export async function postBytes(daemon, signal, body, headers) {
  const options = { method: 'POST', body, headers: { 'Content-Type': 'application/x-protobuf', ...headers } };
  const reply = await fetch(`${daemon.http}/v1/${signal}`, options);
  const [bytes, type] = [Buffer.from(await reply.arrayBuffer()), reply.headers.get('content-type')];
  const decoded = type === 'application/json' ? JSON.parse(bytes) : decode(reply.ok ? 'Reply' : 'Status', bytes);
  return { status: reply.status, type, headers: reply.headers, body: decoded };
}

export const postProtobuf = (daemon, request, headers) =>
  postBytes(daemon, signalOf(request), encode(signalOf(request), request), headers);

export const postJson = (daemon, request) =>
  postBytes(daemon, signalOf(request), JSON.stringify(request), { 'Content-Type': 'application/json; charset=utf-8' });

const SERVICES = { traces: 'trace.v1.TraceService', metrics: 'metrics.v1.MetricsService', logs: 'logs.v1.LogsService' };

/** A gRPC message: whether it is compressed, its length, and its bytes. */
export function framed(message, isCompressed = false) {
  const prefix = Buffer.of(+isCompressed, 0, 0, 0, 0);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

/** One HTTP/2 connection, which is closed when the test `t` ends. */
export function grpcClient(t, url, tls) {
  const session = connect(url, tls).on('error', () => {});
  t.teardown(() => session.destroy());
  const client = {
    open(signal, headers) {
      const path = `/opentelemetry.proto.collector.${SERVICES[signal]}/Export`;
      return session.request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc', ...headers });
    },
    async call(signal, bytes, headers) {
      const [fields, chunks] = [{}, []];
      const stream = client.open(signal, headers).on('data', (chunk) => chunks.push(chunk));
      for (const event of ['response', 'trailers']) stream.on(event, (more) => Object.assign(fields, more));
      await once(stream.end(bytes), 'close');
      const body = decode('Reply', Buffer.concat(chunks).subarray(5));
      return { code: Number(fields['grpc-status']), message: decodeURIComponent(fields['grpc-message'] ?? ''), body };
    },
    send: (request, headers) => client.call(signalOf(request), framed(encode(signalOf(request), request)), headers),
  };
  return client;
}
