export type SocketKind = 'datagram' | 'stream';

/**
 * The transports. Listening, socket activation, the daemon's own metrics and its status all follow from this table.
 * `name` is the value of the label `transport`, and the `FileDescriptorName=` of a socket unit. `setting` holds the
 * address. The code that serves each one is chosen in workers/ingest/transports/index.ts.
 */
export const TRANSPORTS = [
  { name: 'udp', kind: 'datagram', family: 'inet', setting: 'statsd.listen-udp' },
  { name: 'tcp', kind: 'stream', family: 'inet', setting: 'statsd.listen-tcp' },
  { name: 'http', kind: 'stream', family: 'inet', setting: 'http.listen-address' },
  { name: 'grpc', kind: 'stream', family: 'inet', setting: 'otlp.listen-grpc' },
  { name: 'unixgram', kind: 'datagram', family: 'unix', setting: 'statsd.listen-unixgram' },
  { name: 'unixstream', kind: 'stream', family: 'unix', setting: 'statsd.listen-unixstream' },
] as const;

export type Transport = (typeof TRANSPORTS)[number];
export type TransportName = Transport['name'];

/** An object with a value for each transport. */
export function byTransport<Value>(valueOf: (transport: Transport) => Value): Record<TransportName, Value> {
  return Object.fromEntries(TRANSPORTS.map((each) => [each.name, valueOf(each)])) as Record<TransportName, Value>;
}
