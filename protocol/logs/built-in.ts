import type { ServedRequest } from '../request/request.js';
import type { FieldNames, LineFields, FormatSpec, LogFormats } from './format.js';

/** How a request ended, where its status and error do not say. */
export interface Ending extends Pick<ServedRequest, 'isAborted' | 'isFailed'> {
  /** The status that the client got, if the producer logs it as 0. */
  readonly zeroMeans?: number;
}

export interface BuiltInFormat extends FormatSpec {
  /** Knows the producer's habits. It returns `skip` for a line that looks like a request's last, but is not. */
  readonly endingOf?: (field: LineFields) => Ending | 'skip';
  /**
   * The scanner must know all that `endingOf` reads: these fields, those of which it only asks whether they are there,
   * and those that it only compares with some phrases.
   */
  readonly endingFields?: FieldNames;
  readonly endingMarks?: FieldNames;
  readonly endingPhrases?: Readonly<Record<string, readonly string[]>>;
}

const COMBINED: BuiltInFormat = {
  name: 'combined',
  parser: 'combined',
  fields: { path: ['request'], status: ['status'] },
  labels: [],
};

const ECS: BuiltInFormat = {
  name: 'ecs',
  parser: 'json',
  fields: {
    method: ['http.request.method', 'req.method'],
    route: ['http.route'],
    path: ['url.path', 'url.original', 'url.full', 'req.url'],
    status: ['http.response.status_code'],
    error: ['error.code', 'error.type'],
    trace_id: ['trace.id'],
    message: ['error.message', 'message'],
  },
  labels: [['service', ['service.name']]],
  duration: { fields: ['event.duration'], unitsPerSecond: 1e9 },
  endingFields: ['event.outcome'],
  endingMarks: ['req.url'],
  endingOf(field) {
    // Under Elastic's formatter, pino-http keeps its own `req`, and puts it also on the lines that a handler logs.
    const isUnderWay = field('req.url') !== undefined && field('http.response.status_code') === undefined;
    return isUnderWay ? 'skip' : { isFailed: field('event.outcome') === 'failure' };
  },
};

const PINO: BuiltInFormat = {
  name: 'pino',
  parser: 'json',
  fields: {
    method: ['req.method'],
    path: ['req.url'],
    status: ['res.statusCode'],
    error: ['err.code', 'err.type'],
    trace_id: ['trace_id'],
    message: ['err.message', 'msg'],
  },
  labels: [['service', ['service.name', 'service', 'name']]],
  duration: { fields: ['responseTime'], unitsPerSecond: 1000 },
  endingFields: ['res', 'res.statusCode'],
  endingMarks: ['responseTime'],
  endingPhrases: { msg: ['request aborted', 'request errored'] },
  endingOf(field) {
    const [message, status] = [field('msg'), field('res.statusCode')];
    const isAborted = message === 'request aborted' || status === null;
    if (message === 'request aborted' || message === 'request errored') return { isAborted };
    // The status is null until the reply begins: because the client has left, or because a handler logs a `res` of its own.
    if (status === null) return field('responseTime') === undefined ? 'skip' : { isAborted };
    // An error that a handler logs has `req` and `err` too, but no `res`.
    return field('res') || status ? { isAborted } : 'skip';
  },
};

const CADDY: BuiltInFormat = {
  name: 'caddy',
  parser: 'json',
  fields: { method: ['request.method'], path: ['request.uri'], status: ['status'], trace_id: ['traceID'] },
  labels: [],
  duration: { fields: ['duration'], unitsPerSecond: 1 },
  endingFields: ['logger'],
  endingPhrases: { msg: ['NOP'] },
  endingOf(field) {
    // Caddy's error log and its proxy's debug log repeat a request, with its status.
    const logger = field('logger');
    if (typeof logger === 'string' && !logger.startsWith('http.log.access')) return 'skip';
    // If no handler has written a reply, the client gets an empty one.
    return field('msg') === 'NOP' ? { zeroMeans: 200 } : {};
  },
};

const TRAEFIK: BuiltInFormat = {
  name: 'traefik',
  parser: 'traefik',
  fields: {
    method: ['RequestMethod'],
    path: ['RequestPath', 'request'],
    status: ['DownstreamStatus', 'OriginStatus', 'status'],
    trace_id: ['TraceId', 'trace_id'],
  },
  labels: [['service', ['ServiceName']]],
  duration: { fields: ['Duration'], unitsPerSecond: 1e9 },
  // It sees no status on a connection that is upgraded, as for a WebSocket. It logs an abort as 499.
  endingOf: () => ({ zeroMeans: 101 }),
};

export const BUILT_IN_FORMATS: readonly BuiltInFormat[] = [COMBINED, ECS, PINO, CADDY, TRAEFIK];

export const ONLY_BUILT_IN: LogFormats = { own: [], names: BUILT_IN_FORMATS.map(({ name }) => name) };

/** The formats that can be asked for now. */
export function formatNamesOf({ own }: LogFormats): string[] {
  return [...BUILT_IN_FORMATS, ...own].map(({ name }) => name);
}

/** Completes a message about a format that does not exist. */
export function formatChoices(formats: LogFormats): string {
  return `the formats are ${formatNamesOf(formats).join(', ')}, and --logs.config adds more`;
}
