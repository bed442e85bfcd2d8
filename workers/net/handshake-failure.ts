import type { Socket } from 'node:net';
import type { TLSSocket } from 'node:tls';
import { senderOf } from './socket-address.js';

/** The fields of the log line about a TLS handshake that failed. */
export interface HandshakeFailure {
  readonly sender: string | null;
  readonly cause: string;
}

/** Remembers who is at the other end of a port's connections, which a closed socket no longer tells. */
export class HandshakeWatch {
  private readonly senders = new WeakMap<Socket, string | null>();

  constructor(private readonly onFailure: (failure: HandshakeFailure) => void) {}

  /** `connection` is the TCP socket, before TLS has started on it. */
  begin(connection: Socket): void {
    this.senders.set(connection, senderOf(connection));
  }

  /** Takes the arguments of a server's `tlsClientError` event. */
  fail(error: Error & { reason?: string }, socket: TLSSocket): void {
    const { _parent: connection } = socket as TLSSocket & { _parent?: Socket };
    // A health check that connects and says nothing has not tried a handshake.
    if (connection?.bytesRead === 0) return;
    // Node closes the socket of a client that it does not trust, and then reports only that it was closed.
    const cause = socket.authorizationError
      ? `the client's certificate is not trusted: ${String(socket.authorizationError)}`
      : (error.reason ?? error.message);
    this.onFailure({ sender: (connection && this.senders.get(connection)) ?? null, cause });
  }
}
