import type { Server, Socket } from 'node:net';
import type { Server as TlsServer, TLSSocket } from 'node:tls';
import type { Connections } from './connections.js';
import { type HandshakeFailure, HandshakeWatch } from './handshake-failure.js';
import { applyTls, type TlsSettings } from './security.js';

export interface AdmissionOptions {
  readonly tls: TlsSettings | undefined;
  readonly connections: Connections;
  /** Must end a connection for which there is no room. */
  readonly refuse: (connection: Socket) => void;
  readonly onHandshakeFailure: (failure: HandshakeFailure) => void;
}

/** Puts the limit on connections in front of one of Node's HTTP servers, and reports its failed TLS handshakes. */
export function guardServer(server: Server, { tls, connections, refuse, onHandshakeFailure }: AdmissionOptions): void {
  const handshakes = tls && new HandshakeWatch(onHandshakeFailure);
  if (handshakes) {
    applyTls(server as TlsServer, tls);
    server.on('tlsClientError', (error: Error, client: TLSSocket) => handshakes.fail(error, client));
  }
  // Node's own listener starts HTTP parsing or the TLS handshake, so it is called only for an admitted connection.
  const [accept] = server.listeners('connection');
  server.removeAllListeners('connection').on('connection', (connection: Socket) => {
    if (!connections.admit(connection)) return refuse(connection);
    handshakes?.begin(connection);
    accept.call(server, connection);
  });
}
