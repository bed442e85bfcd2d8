import type { TransportName } from '../../../protocol/model/transports.js';
import { DatagramServer } from './datagrams/server.js';
import { GrpcIngest } from './grpc/port.js';
import { HttpIngest } from './http/port.js';
import { LogStream } from './log-stream.js';
import type { ServerOptions, TransportServer } from './server.js';
import { TcpLines } from './tcp.js';
import { UnixStreamPackets } from './unix-stream.js';

/** The code that serves each row of `TRANSPORTS`. */
const SERVERS: Record<TransportName, new (options: ServerOptions) => TransportServer> = {
  udp: DatagramServer,
  tcp: TcpLines,
  http: HttpIngest,
  grpc: GrpcIngest,
  unixgram: DatagramServer,
  unixstream: UnixStreamPackets,
};

export function createServer(options: ServerOptions): TransportServer {
  const { transport, log } = options;
  return log && transport.kind === 'stream' ? new LogStream(options) : new SERVERS[transport.name](options);
}
