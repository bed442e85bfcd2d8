import { type JsonObject, parseObject } from '../../protocol/api/json-object.js';
import { HttpClient } from '../../protocol/client/http/http-client.js';
import { MeterdError, messageOf } from '../../protocol/model/error.js';
import { printable } from '../../protocol/model/printable.js';
import type { Connection } from './connection.js';

export const DEFAULT_WEB_URL = 'http://127.0.0.1:9102';
/** This is enough for the longest list that a daemon sends, with the longest labels. */
const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const MAX_DETAIL_LENGTH = 300;

/** A route of the web port, and what its reply must look like, because `--url` may point at any server. */
export interface WebQuestion<Reply> {
  readonly method: 'GET' | 'DELETE';
  readonly path: string;
  /** Names the route in the message for a server that lacks it, as in "has no list of meters". */
  readonly subject: string;
  readonly timeoutMs: number;
  readonly isReply: (body: JsonObject) => body is JsonObject & Reply;
}

/** Asks the web port of one daemon. Its errors can be printed as they are. */
export class WebClient {
  private readonly client: HttpClient;
  private readonly basePath: string;

  constructor(private readonly connection: Connection) {
    const { origin } = new URL(connection.url);
    this.client = new HttpClient(origin, () => connection.tls, MAX_REPLY_BYTES);
    this.basePath = connection.url.slice(origin.length);
  }

  get url(): string {
    return this.connection.url;
  }

  async ask<Reply>(question: WebQuestion<Reply>, query: URLSearchParams): Promise<Reply> {
    const { method, path, timeoutMs } = question;
    const request = { method, path: `${this.basePath}${path}?${String(query)}`, headers: this.connection.headers };
    const { status, body: bytes, error, mayHaveArrived } = await this.client.exchange(request, timeoutMs);
    if (error) {
      const cause = printable(messageOf(error).trim());
      // The kernel takes connections for a process that has stopped running, so only the silence tells of that.
      const hint =
        mayHaveArrived && cause.startsWith('no answer')
          ? 'The port is open, so meterd is frozen, overloaded or still reading its journal: see its log.'
          : 'Is meterd running at this --url?';
      throw new MeterdError('unreachable', `cannot read ${this.url}: ${cause}. ${hint}`);
    }
    const body = parseObject(bytes.toString());
    if (status === 200 && question.isReply(body)) return body;
    throw this.failure(status, body, question.subject);
  }

  /** Closes the connection, which also aborts a request that is under way. */
  close(): void {
    this.client.close();
  }

  private failure(status: number, body: JsonObject, subject: string): MeterdError {
    const { url } = this;
    const detail =
      typeof body.detail === 'string' ? printable(body.detail.slice(0, MAX_DETAIL_LENGTH)) : 'no reason given';
    if (status === 400) return new MeterdError('usage', `${url} refused the request: ${detail}`);
    if (status === 401)
      return new MeterdError('unauthorized', `${url} wants a valid login: check --user and --password-file`);
    if (status === 431) return new MeterdError('usage', `${url} refused the request as too long`);
    if (body.code === 'disabled') return new MeterdError('disabled', `${url} does not allow this: ${detail}`);
    if (status === 429 || status >= 500) return new MeterdError('unavailable', `${url} answered ${status}: ${detail}`);
    return new MeterdError('not_meterd', `${url} has no ${subject} (${status}): --url takes meterd's web port`);
  }
}
