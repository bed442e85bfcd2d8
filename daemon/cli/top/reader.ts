import { HttpClient } from '../../../protocol/client/http/http-client.js';
import { MeterdError, messageOf } from '../../../protocol/model/error.js';
import { isObject, type JsonObject, parseObject } from '../../../protocol/api/json-object.js';
import { printable } from '../../../protocol/model/printable.js';
import type { MeterList } from '../../../protocol/api/web-port.js';
import type { Connection } from '../connection.js';

const TIMEOUT_MS = 15_000;
/** This is enough for the longest list of meters that a daemon sends, with the longest labels. */
const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const MAX_DETAIL_LENGTH = 300;

/** Reads `/v1/meters` of one daemon. Its errors can be printed as they are. */
export class MeterReader {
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

  async read(query: URLSearchParams): Promise<MeterList> {
    const { status, body } = await this.get(`/v1/meters?${String(query)}`);
    if (status === 200 && isMeterList(body)) return body;
    const detail =
      typeof body.detail === 'string' ? printable(body.detail.slice(0, MAX_DETAIL_LENGTH)) : 'no reason given';
    if (status === 400) throw new MeterdError('usage', `${this.url} refused the request: ${detail}`);
    if (status === 401) {
      throw new MeterdError('unauthorized', `${this.url} wants a valid login: check --user and --password-file`);
    }
    if (status >= 500) throw new MeterdError('unavailable', `${this.url} answered ${status}: ${detail}`);
    throw new MeterdError('not_meterd', `${this.url} has no list of meters (${status}): --url takes meterd's web port`);
  }

  /** Closes the connection, which also aborts a request that is under way. */
  close(): void {
    this.client.close();
  }

  private async get(path: string): Promise<{ status: number; body: JsonObject }> {
    const request = { method: 'GET', path: this.basePath + path, headers: this.connection.headers } as const;
    const { status, body, error } = await this.client.exchange(request, TIMEOUT_MS);
    if (!error) return { status, body: parseObject(body.toString()) };
    const cause = printable(messageOf(error).trim());
    throw new MeterdError('unreachable', `cannot read ${this.url}: ${cause}. Is meterd running at this --url?`);
  }
}

/** Checks every field that the table shows, because `--url` may point at any server. */
function isMeterList(body: JsonObject): body is JsonObject & MeterList {
  return typeof body.total === 'number' && Array.isArray(body.meters) && body.meters.every(isMeter);
}

function isMeter(meter: unknown): boolean {
  if (!isObject(meter) || !isObject(meter.labels)) return false;
  const texts = [meter.api ?? '', meter.error ?? '', ...Object.values(meter.labels)];
  const numbers = [meter.count, meter.meanRate, meter.m1Rate, meter.m5Rate, meter.m15Rate];
  return texts.every((text) => typeof text === 'string') && numbers.every(Number.isFinite);
}
