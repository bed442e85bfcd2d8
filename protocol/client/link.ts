import { Client } from 'undici';
import type { Clock } from '../model/clock.js';
import { codeOf, messageOf } from '../model/error.js';
import { type JsonObject, parseObject } from '../api/json-object.js';
import { Dialer } from './dialer.js';
import type { Endpoint, TlsOptions } from './endpoint.js';

const MAX_REPLY_BYTES = 1024 * 1024;

export interface LinkRequest {
  readonly method: 'POST' | 'PUT' | 'DELETE';
  readonly path: string;
  readonly headers: Record<string, string>;
  readonly body?: Buffer | string;
}

export interface LinkReply {
  readonly status: number;
  /** This is empty unless the reply's body is a JSON object. */
  readonly body: JsonObject;
  readonly retryAfterMs: number;
}

export interface NoReply {
  readonly status: undefined;
  /** This is false only if no byte of the request was written. */
  readonly mayHaveArrived: boolean;
  readonly code: string | undefined;
  readonly message: string;
}

/** A link is one connection to one daemon. It carries one request at a time, and reconnects when needed. */
export class Link {
  private client: Client | undefined;
  private readonly dialer: Dialer;
  private readonly origin: string;
  private readonly basePath: string;

  constructor(
    private readonly endpoint: Endpoint,
    tls: TlsOptions,
    private readonly clock: Clock,
  ) {
    this.dialer = new Dialer(() => tls);
    this.origin = new URL(endpoint.url).origin;
    this.basePath = endpoint.url.slice(this.origin.length);
  }

  /** Sends a request and waits for the reply. It never rejects: a failure or a timeout gives a `NoReply`. */
  exchange({ method, path, headers, body }: LinkRequest, timeoutMs: number): Promise<LinkReply | NoReply> {
    const client = (this.client ??= new Client(this.origin, {
      connect: this.dialer.connect,
      maxResponseSize: MAX_REPLY_BYTES,
      headersTimeout: 0,
      bodyTimeout: 0,
    }));
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      let mayHaveArrived = false;
      let status = 0;
      let retryAfterMs = 0;
      const cancelTimeout = this.clock.after(timeoutMs, () => {
        resolve({ status: undefined, mayHaveArrived, code: undefined, message: `no answer in ${timeoutMs} ms` });
        // Closing makes sure that a request that still waits for its connection is not written after the timeout.
        this.close();
      });
      client.dispatch(
        { method, path: this.basePath + path, headers: { ...this.endpoint.headers, ...headers }, body },
        {
          // undici calls this on a connected socket, just before it writes.
          onRequestStart: () => void (mayHaveArrived = true),
          onResponseStart: (_, statusCode, replyHeaders) => {
            status = statusCode;
            retryAfterMs = Number(replyHeaders['retry-after']) * 1000 || 0;
          },
          onResponseData: (_, chunk) => void chunks.push(chunk),
          onResponseEnd: () => {
            cancelTimeout();
            resolve({ status, retryAfterMs, body: parseObject(Buffer.concat(chunks).toString()) });
          },
          onResponseError: (_, error) => {
            cancelTimeout();
            resolve({ status: undefined, mayHaveArrived, code: codeOf(error), message: describe(error) });
          },
        },
      );
    });
  }

  close(): void {
    this.client?.destroy(() => {});
    this.client = undefined;
    this.dialer.hangUp();
  }
}

/** For a TLS error this gives only the reason, because OpenSSL's full message is hard to read. */
function describe(error: Error & { reason?: unknown }): string {
  return typeof error.reason === 'string' ? `TLS: ${error.reason}` : messageOf(error);
}
