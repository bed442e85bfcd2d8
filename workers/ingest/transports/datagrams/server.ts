import type { Bound } from '../../../net/handles.js';
import type { ServerOptions, TransportServer } from '../server.js';
import { PlainDatagrams } from './plain.js';
import { TunedDatagrams } from './tuned.js';

/** Reads lines from a transport's datagram sockets, each with a reader of its own. */
export class DatagramServer implements TransportServer {
  readBufferBytes = Infinity;
  private readonly readers: PlainDatagrams[] = [];

  constructor(private readonly options: ServerOptions) {}

  listen(socket: Bound): void {
    const { context, transport, relay, libc, settings, log } = this.options;
    const reader = libc
      ? new TunedDatagrams(context, transport, relay, log, libc, socket.fd)
      : new PlainDatagrams(context, transport, relay, log);
    if (!libc) reader.open(socket);
    this.readBufferBytes = Math.min(reader.growBuffer(settings.readBufferBytes), this.readBufferBytes);
    this.readers.push(reader);
  }

  async close(): Promise<void> {
    await Promise.all(this.readers.map((reader) => reader.stop()));
  }
}
