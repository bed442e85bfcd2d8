import { Client, type Dispatcher } from 'undici';
import { authorizationIn } from '../../../protocol/api/basic-auth.js';
import { Dialer } from '../../../protocol/client/dialer.js';
import { messageOf } from '../../../protocol/model/error.js';
import { printable } from '../../../protocol/model/printable.js';
import { formatDuration } from '../../../protocol/model/units.js';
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
  private readonly dialer: Dialer;
  private readonly client: Client;
  private readonly urlAuthorization: string | undefined;
  private attempt: AbortController | undefined;

  constructor(
    url: string,
    private readonly config: RemoteWriteConfig,
  ) {
    this.url = new URL(url);
    const { origin, pathname, protocol } = this.url;
    this.name = origin + pathname;
    this.urlAuthorization = authorizationIn(this.url);
    // Certificates are read for each connection, so that renewed ones need no restart.
    this.dialer = new Dialer(() => ({ ...(protocol === 'https:' && config.tls()), timeout: config.timeoutMs }));
    this.client = new Client(origin, { connect: this.dialer.connect, headersTimeout: 0, bodyTimeout: 0 });
  }

  /** Never rejects. */
  async send(body: Buffer): Promise<SendResult> {
    const { timeoutMs } = this.config;
    const attempt = (this.attempt = new AbortController());
    const timer = setTimeout(() => attempt.abort(new Error(`no answer in ${formatDuration(timeoutMs)}`)), timeoutMs);
    let headers: Record<string, string> | undefined;
    try {
      headers = this.headers();
      return await this.post(body, headers, attempt.signal);
    } catch (error) {
      const reason = printable(messageOf(attempt.signal.reason ?? error).trim());
      return { outcome: 'retry', mayBeStored: headers !== undefined && this.dialer.hasConnected, reason };
    } finally {
      clearTimeout(timer);
    }
  }

  /** Closes the connection, and aborts a request that is under way. */
  async close(): Promise<void> {
    this.attempt?.abort(new Error('the daemon is stopping'));
    const destroyed = this.client.destroy();
    this.dialer.hangUp();
    await destroyed;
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

  private async post(body: Buffer, headers: Record<string, string>, signal: AbortSignal): Promise<SendResult> {
    for (let url = this.url, redirects = 0; ; redirects++) {
      const path = url.pathname + url.search;
      const reply = await this.client.request({ method: 'POST', path, headers, body, signal });
      const text = await startOf(reply.body);
      const { statusCode: status } = reply;
      if (status < 300 || status >= 400) return this.judge(reply, text);

      const { location } = reply.headers;
      const next = typeof location === 'string' && URL.canParse(location, url.href) ? new URL(location, url) : url;
      // Only 307 and 308 keep the method and the body, and only this origin may see the credentials.
      const isSafe = (status === 307 || status === 308) && next.origin === this.url.origin;
      if (!isSafe || !this.config.followRedirects || redirects === MAX_REDIRECTS) {
        const reason = `HTTP ${status}: not following the redirect to ${next.origin}${next.pathname}`;
        return { outcome: 'refused', mayBeStored: false, reason: reason.slice(0, MAX_REPLY_BYTES) };
      }
      url = next;
    }
  }

  private judge({ statusCode: status, headers }: Dispatcher.ResponseData, text: string): SendResult {
    const reason = text && !ABOUT_CREDENTIALS.has(status) ? `HTTP ${status}: ${text}` : `HTTP ${status}`;
    if (status < 300) return { outcome: 'accepted', mayBeStored: true, reason };
    if (status >= 500 || (status === 429 && this.config.retryOn429)) {
      return { outcome: 'retry', mayBeStored: true, reason, retryAfterMs: retryAfterMs(headers['retry-after']) };
    }
    return { outcome: 'refused', mayBeStored: !TURNED_AWAY.has(status), reason };
  }
}

/** Reads the start of a reply for the log. The status decides the outcome, so a broken body is no error. */
async function startOf(body: AsyncIterable<Buffer>): Promise<string> {
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of body) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length > MAX_REPLY_BYTES) break;
    }
  } catch {
    // Keep what has arrived.
  }
  return printable(bytes.toString('utf8', 0, MAX_REPLY_BYTES).trim());
}

/** The header holds seconds or a date. */
function retryAfterMs(header: string | string[] | undefined): number | undefined {
  if (typeof header !== 'string') return undefined;
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return waitMs > 0 ? Math.min(waitMs, MAX_RETRY_AFTER_MS) : undefined;
}
