import { Agent, request } from 'undici';
import { z } from 'zod';
import { codeOf, MeterdError, messageOf } from '../../../protocol/error.js';
import { printable } from '../../../protocol/printable.js';
import type { MeterList } from '../../web/status-types.js';
import type { Connection } from '../connection.js';

const TIMEOUT_MS = 15_000;
/** Room for the longest list of meters with the longest keys. */
const MAX_REPLY_BYTES = 256 * 1024 * 1024;

const LIST = z.object({
  total: z.number(),
  meters: z.array(
    z.object({
      api: z.string().nullable(),
      error: z.string().nullable(),
      labels: z.record(z.string(), z.string()),
      count: z.number(),
      meanRate: z.number(),
      m1Rate: z.number(),
      m5Rate: z.number(),
      m15Rate: z.number(),
      objectName: z.string(),
    }),
  ),
});
const PROBLEM = z.object({ detail: z.string() });

/** Reads `/v1/meters` of one daemon. Its errors can be printed as they are. */
export class MeterReader {
  private readonly dispatcher: Agent;

  constructor(private readonly connection: Connection) {
    this.dispatcher = new Agent({ connect: connection.tls, maxResponseSize: MAX_REPLY_BYTES });
  }

  get url(): string {
    return this.connection.url;
  }

  async read(query: URLSearchParams): Promise<MeterList> {
    const { status, json } = await this.get(`/v1/meters?${String(query)}`);
    const list = LIST.safeParse(json);
    if (status === 200 && list.success) return list.data;
    const detail = printable(PROBLEM.safeParse(json).data?.detail.slice(0, 300) ?? 'no reason given');
    if (status === 400) throw new MeterdError('usage', `${this.url} refused the request: ${detail}`);
    if (status === 401) {
      throw new MeterdError('unauthorized', `${this.url} wants a valid login: check --user and --password-file`);
    }
    if (status >= 500) throw new MeterdError('unavailable', `${this.url} answered ${status}: ${detail}`);
    throw new MeterdError('not_meterd', `${this.url} has no list of meters (${status}): --url takes meterd's web port`);
  }

  /** Also ends a request that is under way. */
  close(): Promise<void> {
    return this.dispatcher.destroy();
  }

  private async get(path: string): Promise<{ status: number; json: unknown }> {
    const options = { dispatcher: this.dispatcher, headers: this.connection.headers };
    try {
      const reply = await request(this.url + path, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
      const text = await reply.body.text();
      return { status: reply.statusCode, json: jsonOrNothing(text) };
    } catch (error) {
      const cause = printable((messageOf(error) || String(codeOf(error))).trim());
      throw new MeterdError('unreachable', `cannot read ${this.url}: ${cause}. Is meterd running at this --url?`);
    }
  }
}

function jsonOrNothing(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
