import type { ConnectionOptions } from 'node:tls';
import { authorizationIn } from '../../../protocol/api/basic-auth.js';
import { type Exchange, HttpClient } from '../../../protocol/client/http/http-client.js';
import { messageOf } from '../../../protocol/model/error.js';
import { printable } from '../../../protocol/model/printable.js';
import type { RemoteWriteConfig } from '../../config/remote-write-config.js';
import { VERSION } from '../../config/version.js';

const MAX_REDIRECTS = 5;
const MAX_REPLY_BYTES = 512;
const MAX_RETRY_AFTER_MS = 5 * 60_000;
/** A receiver gives these statuses before it reads the body. With any other error it may have kept some samples. */
const TURNED_AWAY = new Set([401, 403, 404, 405, 407, 413, 415]);
/** A reply with one of these statuses can quote the credentials, so its text is not logged. */
const ABOUT_CREDENTIALS = new Set([401, 403, 407]);

export interface SendResult {
  readonly outcome: 'accepted' | 'retry' | 'refused';
  /** It is 0 if no reply came. */
  readonly status: number;
  /** False only if it is certain that the receiver kept nothing of the request. */
  readonly mayBeStored: boolean;
  /** For the log; holds no secret. */
  readonly reason: string;
  readonly retryAfterMs?: number;
}

/** The HTTP side of remote write: one connection, and one request at a time. */
export class Receiver {
  /** The URL without the parts that can hold a secret. */
  readonly name: string;
  private readonly url: URL;
  private readonly client: HttpClient;
  private readonly urlAuthorization: string | undefined;

  constructor(
    url: string,
    private readonly config: RemoteWriteConfig,
  ) {
    this.url = new URL(url);
    const { origin, pathname, protocol } = this.url;
    this.name = origin + pathname;
    this.urlAuthorization = authorizationIn(this.url);
    // Certificates are read for each connection, so that renewed ones need no restart.
    const options = (): ConnectionOptions => ({
      ...(protocol === 'https:' && config.tls()),
      timeout: config.timeoutMs,
    });
    this.client = new HttpClient(origin, options, MAX_REPLY_BYTES);
  }

  /** Never rejects. */
  async send(body: Buffer): Promise<SendResult> {
    try {
      return await this.post(body, this.headers());
    } catch (error) {
      return failure(error, false);
    }
  }

  /** Closes the connection, and aborts a request that is under way. */
  close(): void {
    this.client.close('the daemon is stopping');
  }

  private headers(): Record<string, string> {
    const authorization = this.config.authorization() ?? this.urlAuthorization;
    return {
      ...this.config.headers,
      ...(authorization && { authorization }),
      'content-encoding': 'snappy',
      'content-type': 'application/x-protobuf',
      'user-agent': `meterd/${VERSION}`,
      'x-prometheus-remote-write-version': '0.1.0',
    };
  }

  private async post(body: Buffer, headers: Record<string, string>): Promise<SendResult> {
    const deadlineMs = performance.now() + this.config.timeoutMs;
    for (let url = this.url, leftMs = this.config.timeoutMs, redirects = 0; ; redirects++) {
      const path = url.pathname + url.search;
      const reply = await this.client.exchange({ method: 'POST', path, headers, body }, leftMs);
      const { status } = reply;
      // The status decides the outcome, so a broken body is no error.
      if (status === 0) return failure(reply.error, reply.mayHaveArrived);
      if (status < 300 || status >= 400) return this.judge(reply);

      const { location } = reply.headers;
      const next = typeof location === 'string' && URL.canParse(location, url.href) ? new URL(location, url) : url;
      // Only 307 and 308 keep the method and the body, and only this origin may see the credentials.
      const isSafe = (status === 307 || status === 308) && next.origin === this.url.origin;
      if (!isSafe || !this.config.followRedirects || redirects === MAX_REDIRECTS) {
        const reason = `HTTP ${status}: not following the redirect to ${next.origin}${next.pathname}`;
        return { outcome: 'refused', status, mayBeStored: false, reason: reason.slice(0, MAX_REPLY_BYTES) };
      }
      url = next;
      leftMs = Math.ceil(Math.max(1, deadlineMs - performance.now()));
    }
  }

  private judge({ status, headers, body }: Exchange): SendResult {
    const text = printable(body.toString().trim());
    const reason = text && !ABOUT_CREDENTIALS.has(status) ? `HTTP ${status}: ${text}` : `HTTP ${status}`;
    if (status < 300) return { outcome: 'accepted', status, mayBeStored: true, reason };
    if (status >= 500 || (status === 429 && this.config.retryOn429)) {
      return {
        outcome: 'retry',
        status,
        mayBeStored: true,
        reason,
        retryAfterMs: retryAfterMs(headers['retry-after']),
      };
    }
    return { outcome: 'refused', status, mayBeStored: !TURNED_AWAY.has(status), reason };
  }
}

function failure(error: unknown, mayBeStored: boolean): SendResult {
  return { outcome: 'retry', status: 0, mayBeStored, reason: printable(messageOf(error).trim()) };
}

/** The header holds seconds or a date. */
function retryAfterMs(header: string | string[] | undefined): number | undefined {
  if (typeof header !== 'string') return undefined;
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : undefined;
}
