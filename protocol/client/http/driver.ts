import type { ConnectionOptions } from 'node:tls';

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body?: Buffer | string;
}

export type ReplyHeaders = Readonly<Record<string, string | string[] | undefined>>;

/** Gives the TLS options, and the `timeout` for connecting. It is called for each connection, and may throw. */
export type ConnectOptions = () => ConnectionOptions;

export interface RequestEvents {
  /** The connection is made, and the request is about to be written to it. */
  onWrite(): void;
  onHead(status: number, headers: ReplyHeaders): void;
  onData(chunk: Buffer): void;
  /** Only the first call counts. Without an error, the reply is whole. */
  onEnd(error?: Error): void;
}

export type DriverClass = new (origin: string, options: ConnectOptions) => HttpDriver;

/** Speaks HTTP/1.1 to one origin over one connection, which it makes when needed. */
export interface HttpDriver {
  send(request: HttpRequest, events: RequestEvents): void;
  /** Closes the connection, even one that is still being made. The driver is of no use afterwards. */
  destroy(): void;
}
