import { isObject, type JsonObject } from '../../../protocol/api/json-object.js';
import {
  type ApiList,
  type ErrorList,
  type HealthReport,
  type ListedMeter,
  type MeterList,
} from '../../../protocol/api/web-port.js';
import { HEALTH } from '../health-report.js';
import { WebClient, type WebQuestion } from '../web-client.js';

const METERS: WebQuestion<TopList> = {
  method: 'GET',
  path: '/v1/meters',
  subject: 'list of meters',
  timeoutMs: 15_000,
  isReply: isMeterList,
};
const APIS: WebQuestion<ApiList> = { ...METERS, path: '/v1/apis', subject: 'list of APIs', isReply: isApiList };
const ERRORS: WebQuestion<ErrorList> = {
  ...METERS,
  path: '/v1/errors',
  subject: 'list of errors',
  isReply: isErrorList,
};

export const RATIO_WINDOW = '5m';
/** An error is new for this long, and so many new ones are named. */
const NEW_WINDOW = '1h';
const MAX_NEW_ERRORS = 5;

/** A daemon of release 0.1.0 gives no times and no recent counts. */
export type TopMeter = Omit<ListedMeter, 'recent' | 'firstSeen'> & Partial<Pick<ListedMeter, 'recent' | 'firstSeen'>>;
type TopList = Pick<MeterList, 'total'> & { readonly meters: readonly TopMeter[]; readonly since?: string };

/** What a daemon says of all its meters, whatever the table shows. */
export interface TopOverview {
  readonly health: HealthReport;
  readonly apis: ApiList;
  /** The errors that began last, newest first. Only the first `newInWindow` are new. */
  readonly newest: ErrorList;
}

export interface TopReading extends TopList {
  readonly overview?: TopOverview;
}

/** Reads all that `top` shows of one daemon. */
export class MeterReader extends WebClient {
  async read(query: URLSearchParams): Promise<TopReading> {
    const { meters, total, since } = await this.ask(METERS, query);
    if (since === undefined) return { meters, total };
    const newest = new URLSearchParams({
      window: NEW_WINDOW,
      sort: 'firstSeen',
      errorsOnly: 'true',
      limit: String(MAX_NEW_ERRORS),
    });
    const overview = {
      health: await this.ask(HEALTH, new URLSearchParams()),
      apis: await this.ask(APIS, new URLSearchParams({ window: RATIO_WINDOW })),
      newest: await this.ask(ERRORS, newest),
    };
    return { meters, total, overview };
  }
}

/** It is NaN if the daemon does not say. */
export function ageMsOf({ firstSeen = '' }: Pick<TopMeter, 'firstSeen'>): number {
  // The daemon's clock may be ahead of this machine's.
  return Math.max(0, Date.now() - Date.parse(firstSeen));
}

/** Checks every field that the table shows, because `--url` may point at any server. */
function isMeterList(body: JsonObject): body is JsonObject & TopList {
  return typeof body.total === 'number' && Array.isArray(body.meters) && body.meters.every(isMeter);
}

function isMeter(meter: unknown): boolean {
  if (!isObject(meter) || !isObject(meter.labels)) return false;
  const { recent } = meter;
  const texts = [meter.api ?? '', meter.error ?? '', meter.firstSeen ?? '', ...Object.values(meter.labels)];
  const numbers = [meter.count, meter.meanRate, meter.m1Rate, meter.m5Rate, meter.m15Rate];
  if (recent !== undefined) numbers.push(...(isObject(recent) ? [recent['1m'], recent['5m'], recent['1h']] : [NaN]));
  return texts.every((text) => typeof text === 'string') && numbers.every(Number.isFinite);
}

function isApiList(body: JsonObject): body is JsonObject & ApiList {
  const { apis, events, errors, since } = body;
  const hasRatios = Array.isArray(apis) && apis.every((api) => isObject(api) && Number.isFinite(api.ratio));
  return hasRatios && Number.isFinite(events) && Number.isFinite(errors) && typeof since === 'string';
}

function isErrorList(body: JsonObject): body is JsonObject & ErrorList {
  const isError = (each: unknown): boolean =>
    isObject(each) && [each.api ?? '', each.error ?? '', each.firstSeen].every((text) => typeof text === 'string');
  return Array.isArray(body.errors) && body.errors.every(isError) && Number.isInteger(body.newInWindow);
}
