// Builds OTLP requests, in the form of OTLP/JSON.
import { randomBytes } from 'node:crypto';

export const [INTERNAL, SERVER, CLIENT, CONSUMER] = [1, 2, 3, 5];
export const [DELTA, CUMULATIVE] = [1, 2];

const START_MS = Date.now();

/** Nanoseconds, for a time that is `seconds` after this process' start. */
export const nanos = (seconds) => String(BigInt(START_MS + Math.round(seconds * 1000)) * 1_000_000n);

function valueOf(value) {
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(valueOf) } };
  if (typeof value === 'object') return { kvlistValue: { values: pairs(value) } };
  return Number.isInteger(value) ? { intValue: String(value) } : { doubleValue: value };
}

export const pairs = (attributes) => Object.entries(attributes).map(([key, value]) => ({ key, value: valueOf(value) }));

/** A server span with an id of its own, unless `fields` say otherwise. */
export function span(attributes, fields = {}) {
  const times = { startTimeUnixNano: nanos(-1.25), endTimeUnixNano: nanos(-1) };
  const traceId = randomBytes(16).toString('base64');
  return { traceId, name: 'work', kind: SERVER, ...times, attributes: pairs(attributes), ...fields };
}

export const http = (route, status) => ({
  'http.request.method': 'GET',
  'http.route': route,
  'http.response.status_code': status,
});

export const exception = (attributes) => ({ name: 'exception', attributes: pairs(attributes) });

export function point(fields, attributes = {}) {
  return { startTimeUnixNano: nanos(-60), timeUnixNano: nanos(-1), attributes: pairs(attributes), ...fields };
}

export function counter(name, dataPoints, aggregationTemporality = CUMULATIVE) {
  return { name, sum: { dataPoints, aggregationTemporality, isMonotonic: true } };
}

export function histogram(name, unit, dataPoints) {
  return { name, unit, histogram: { dataPoints, aggregationTemporality: CUMULATIVE } };
}

/** `resource` is a service's name, or attributes. */
const resourceOf = (resource) => ({
  attributes: pairs(typeof resource === 'string' ? { 'service.name': resource } : resource),
});

export function traces(resource, spans) {
  return { resourceSpans: [{ resource: resourceOf(resource), scopeSpans: [{ spans }] }] };
}

export function metrics(resource, list) {
  return { resourceMetrics: [{ resource: resourceOf(resource), scopeMetrics: [{ metrics: list }] }] };
}

export const signalOf = (request) => (request.resourceSpans ? 'traces' : 'metrics');
