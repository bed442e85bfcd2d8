import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { createSecureContext } from 'node:tls';
import { isObject } from '../lines/json-values.js';
import { MeterdError, messageOf } from '../model/error.js';
import { Refusal } from '../model/refusal.js';
import { type Labels, readMark } from './calls.js';
import { type Endpoint, parseEndpoint, type TlsOptions, trustIntermediates } from './endpoint.js';
import type { LossError } from './loss-error.js';

export interface ProducerOptions {
  /** One URL for each daemon, never a load balancer's. `user:password@` is basic auth. Default: the local daemon. */
  urls?: readonly string[];
  /** These go on everything that the producer sends, unless a call has a label of the same name. */
  labels?: Labels;
  /** How long a batch waits for more marks. Default: 5, or 500 while it has only those of `watchRequests`. */
  lingerMs?: number;
  /** The bytes, before compression, at which a batch goes without waiting. Default: 16384, or 256 KiB for `watchRequests`. */
  batchSize?: number;
  /** The most bytes that the producer holds. Default: 32 MiB. */
  bufferMemory?: number;
  /** The most requests under way to each daemon. Default: 5. */
  maxInFlight?: number;
  /** Default: `'none'`. */
  compression?: 'none' | 'gzip';
  /** How long a closed batch is tried before it is reported as lost. Default: 120000. */
  deliveryTimeoutMs?: number;
  /** Names this producer at the daemons. Default: the host's name, the process id and a random part. */
  id?: string;
  /** The bearer token. */
  token?: string;
  /** These apply to `https` URLs. */
  tls?: TlsOptions;
  /** It is called for all events that were not counted, or are not known to have been. */
  onError?: (error: LossError) => void;
}

/** When a batch closes. */
export type Pace = Pick<ClientSettings, 'lingerMs' | 'batchSize'>;

export interface ClientSettings extends Required<Omit<ProducerOptions, 'urls' | 'token' | 'onError'>> {
  readonly endpoints: readonly Endpoint[];
  readonly requestPace: Pace;
  readonly onError: ProducerOptions['onError'];
}

export const DEFAULT_URL = 'http://127.0.0.1:9126';
const MAX_TIMER_MS = 2 ** 31 - 1;
/** To send a batch costs a server as much as dozens of its requests do, so those make fewer and larger batches. */
const REQUEST_PACE: Pace = { lingerMs: 500, batchSize: 256 * 1024 };
/** A daemon takes ids of up to 128 characters, and each session appends a suffix to this one. */
const ID = /^[\w.:@-]{1,112}$/;

/** Each numeric option has its default, its minimum and its maximum here. */
const NUMBERS = {
  lingerMs: [5, 0, MAX_TIMER_MS],
  batchSize: [16384, 0, 2 ** 28],
  bufferMemory: [32 * 2 ** 20, 1024, Number.MAX_SAFE_INTEGER],
  maxInFlight: [5, 1, 1000],
  deliveryTimeoutMs: [120_000, 1, MAX_TIMER_MS],
};
const NAMES = ['urls', 'labels', ...Object.keys(NUMBERS), 'compression', 'id', 'token', 'tls', 'onError'];

export function resolveOptions(options: ProducerOptions): ClientSettings {
  check(typeof options === 'object' && options !== null, 'the options must be an object');
  const unknown = Object.keys(options).find((name) => !NAMES.includes(name));
  check(unknown === undefined, `there is no option "${unknown}"; there are ${NAMES.join(', ')}`);
  const { urls = [DEFAULT_URL], compression = 'none', id = defaultId(), token, tls = {}, onError } = options;
  check(Array.isArray(urls) && urls.length > 0, 'urls must be a list of at least one URL');
  check(compression === 'none' || compression === 'gzip', "compression must be 'none' or 'gzip'");
  check(typeof id === 'string' && ID.test(id), 'id must be 1 to 112 characters of A-Z a-z 0-9 . _ : @ -');
  check(token === undefined || typeof token === 'string', 'token must be text');
  check(onError === undefined || typeof onError === 'function', 'onError must be a function');
  const endpoints = urls.map((url) => parseEndpoint(String(url), token?.trim()));
  return {
    endpoints: [...new Map(endpoints.map((endpoint) => [endpoint.url, endpoint])).values()],
    labels: readDefaultLabels(options.labels ?? {}),
    lingerMs: readNumber(options, 'lingerMs'),
    requestPace: {
      lingerMs: options.lingerMs ?? REQUEST_PACE.lingerMs,
      batchSize: options.batchSize ?? REQUEST_PACE.batchSize,
    },
    batchSize: readNumber(options, 'batchSize'),
    bufferMemory: readNumber(options, 'bufferMemory'),
    maxInFlight: Math.floor(readNumber(options, 'maxInFlight')),
    deliveryTimeoutMs: readNumber(options, 'deliveryTimeoutMs'),
    compression,
    id,
    tls: readTls(tls),
    onError,
  };
}

export function checkCloseTimeout(timeoutMs: unknown): void {
  const isValid = typeof timeoutMs === 'number' && timeoutMs >= 0 && timeoutMs <= MAX_TIMER_MS;
  check(isValid, `timeoutMs must be a number from 0 to ${MAX_TIMER_MS}`);
}

function readDefaultLabels(given: Labels): Labels {
  check(isObject(given) && !(given instanceof Map), 'labels must be a plain object');
  const labels = { ...given };
  const mark = readMark('a', null, 1, labels);
  if (mark instanceof Refusal) check(false, `labels: ${mark.message}`);
  return labels;
}

function readNumber(options: ProducerOptions, name: keyof typeof NUMBERS): number {
  const [fallback, least, most] = NUMBERS[name];
  const value = options[name] ?? fallback;
  const isValid = typeof value === 'number' && value >= least && value <= most;
  check(isValid, `${name} must be a number from ${least} to ${most}`);
  return value;
}

function readTls(tls: TlsOptions): TlsOptions {
  check(typeof tls === 'object' && tls !== null, 'tls must be an object');
  const { ca, cert, key, ...others } = tls;
  check(Object.keys(others).length === 0, 'tls takes only ca, cert and key');
  check(!cert === !key, 'tls.cert and tls.key go together');
  if (ca === undefined && cert === undefined) return {};
  check(ca === undefined || String(ca).includes('CERTIFICATE-----'), 'tls.ca must be PEM certificates, not a path');
  try {
    createSecureContext({ ca, cert, key });
  } catch (error) {
    check(false, `tls.cert and tls.key must be a PEM certificate and its key: ${messageOf(error)}`);
  }
  return trustIntermediates({ ca, cert, key });
}

function defaultId(): string {
  const host = hostname().replace(/[^\w.-]/g, '_');
  return `${host.slice(0, 64)}-${process.pid}-${randomBytes(4).toString('hex')}`;
}

export function check(isValid: boolean, message: string): void {
  if (!isValid) throw new MeterdError('usage', message);
}
