import type { Clock } from '../model/clock.js';
import { codeOf, messageOf } from '../model/error.js';
import { type JsonObject, parseObject } from '../api/json-object.js';
import type { Endpoint, TlsOptions } from './endpoint.js';
import type { DriverClass, HttpRequest } from './http/driver.js';
import { HttpClient } from './http/http-client.js';

const MAX_REPLY_BYTES = 1024 * 1024;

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
  private readonly client: HttpClient;
  private readonly basePath: string;
  private endedFor: string | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    tls: TlsOptions,
    clock: Clock,
    Driver: DriverClass,
  ) {
    const { origin } = new URL(endpoint.url);
    this.client = new HttpClient(origin, () => tls, MAX_REPLY_BYTES, clock, Driver);
    this.basePath = endpoint.url.slice(origin.length);
  }

  /** Sends a request and waits for the reply. It never rejects: a failure or a timeout gives a `NoReply`. */
  async exchange(request: HttpRequest, timeoutMs: number): Promise<LinkReply | NoReply> {
    if (this.endedFor) return { status: undefined, mayHaveArrived: false, code: undefined, message: this.endedFor };
    const { status, headers, body, error, mayHaveArrived } = await this.client.exchange(
      { ...request, path: this.basePath + request.path, headers: { ...this.endpoint.headers, ...request.headers } },
      timeoutMs,
    );
    if (error) return { status: undefined, mayHaveArrived, code: codeOf(error), message: describe(error) };
    return { status, retryAfterMs: Number(headers['retry-after']) * 1000 || 0, body: parseObject(body.toString()) };
  }

  close(): void {
    this.client.close();
  }

  /** Makes the request that is under way, and every later one, fail with `reason`. */
  end(reason: string): void {
    this.endedFor = reason;
    this.client.close(reason);
  }
}

/** For a TLS error this gives only the reason, because OpenSSL's full message is hard to read. */
function describe(error: Error & { reason?: unknown }): string {
  return typeof error.reason === 'string' ? `TLS: ${error.reason}` : messageOf(error);
}
