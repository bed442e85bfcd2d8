import type { TransportName } from '../../../protocol/model/transports.js';
import { DatagramServer } from './datagrams/server.js';
import { HttpIngest } from './http/port.js';
import type { ServerOptions, TransportServer } from './server.js';
import { TcpLines } from './tcp.js';

/** The code that serves each row of `TRANSPORTS`. */
export const SERVERS: Record<TransportName, new (options: ServerOptions) => TransportServer> = {
  udp: DatagramServer,
  tcp: TcpLines,
  http: HttpIngest,
  unixgram: DatagramServer,
};
