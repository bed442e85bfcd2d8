// Holds meterd's reading of OTLP equal to protobufjs' decoding, and its refusals to one kind of error.
import { deepStrictEqual } from 'node:assert';
import { Point, PointKind } from '../../../protocol/model/point.ts';
import { factsOf, requestOf } from '../../../protocol/otlp/conventions.ts';
import { Envelope } from '../../../protocol/otlp/envelope.ts';
import { hashOfScope, readResource } from '../../../protocol/otlp/identity.ts';
import { jsonToProtobuf } from '../../../protocol/otlp/json.ts';
import { BadMessage } from '../../../protocol/otlp/limits.ts';
import { MetricReader } from '../../../protocol/otlp/metric-reader.ts';
import { SpanReader } from '../../../protocol/otlp/span-reader.ts';
import { WireReader } from '../../../protocol/otlp/wire-reader.ts';
import { RequestNamer } from '../../../protocol/request/namer.ts';
import { mutated } from '../mutation.mjs';
import { otlpGenerator } from './generator.mjs';
import { decode, encode } from './schema.mjs';

const namer = new RequestNamer({ routes: [], minErrorStatus: 400 });
const nanosOf = (high, low) => String((BigInt(high) << 32n) + BigInt(low));

export function rewriteJson(json, signal) {
  const slices = jsonToProtobuf(json, signal);
  for (let slice; ;) if ((slice = slices.next()).done) return slice.value;
}

/** All that meterd reads of a request: for each span or point, an object. */
export function readAll(signal, bytes) {
  const wire = new WireReader(bytes);
  const [envelope, span, metric, point] = [
    new Envelope(wire),
    new SpanReader(wire),
    new MetricReader(wire),
    new Point(),
  ];
  const items = [];
  while (envelope.nextResource()) {
    const { service, hash } = readResource(wire, envelope.resource, []);
    while (envelope.nextScope()) {
      const origin = { service, hashes: [hash, hashOfScope(wire, envelope.scope)] };
      while (envelope.nextItem()) {
        (signal === 'traces' ? span : metric).read(envelope.item);
        if (signal === 'traces') items.push({ ...origin, ...ownSpan(span) });
        else while (metric.nextPoint(point)) items.push({ ...origin, ...ownPoint(wire, metric, point) });
      }
    }
  }
  return items;
}

function ownSpan(span) {
  const { isRequest, weight, durationSeconds, traceId } = span;
  const message = span.message(256);
  return { isRequest, weight, durationSeconds, traceId, message, name: namer.name(span.request()) };
}

function ownPoint(wire, metric, point) {
  const isExponential = point.kind === PointKind.Exponential;
  return {
    texts: [metric.name, metric.unit, metric.description].map((range) => wire.text(range)),
    traits: [point.kind, point.isDelta, metric.hasTemporality, metric.isMarkedAbsent],
    times: [nanosOf(point.startHigh, point.startLow), nanosOf(point.timeHigh, point.timeLow)],
    totals: [point.value, point.count, point.scale, point.zeroCount],
    bounds: [...point.bounds.subarray(0, point.boundCount)],
    counts: [...point.counts.subarray(0, point.countCount)],
    sides: isExponential ? [point.positiveOffset, point.positiveCount, point.negativeOffset] : [],
    attributes: metric.attributes().map(({ key, text }) => ({ key, text })),
  };
}

const byKey = (a, b) => (a.key < b.key ? -1 : 1);

function plainValue({ arrayValue, kvlistValue, intValue, ...value }) {
  if (arrayValue) return arrayValue.values.map(plainValue);
  if (!kvlistValue) return intValue ? Number(intValue) : Object.values(value)[0];
  return Object.fromEntries(kvlistValue.values.toSorted(byKey).map(({ key, value }) => [key, plainValue(value)]));
}

function textsOf(attributes = []) {
  const textOf = (value) => (typeof value === 'object' ? JSON.stringify(value) : String(value));
  return attributes.map(({ key, value }) => ({ key, text: textOf(plainValue(value)) })).sort(byKey);
}

const textIn = (attributes, wanted) => textsOf(attributes).find(({ key }) => key === wanted)?.text ?? '';

function librarySpan({ kind, traceState = '', status, events, name = '', ...span }) {
  const thrown = events.findLast((event) => event.name === 'exception')?.attributes;
  const threshold = /(?:^|,) *ot=(?:[^,]*;)?th:([\da-f]{1,14})(?:[;,]|$)/.exec(traceState)?.[1] ?? '0';
  const nanoseconds = Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano));
  const outline = { name, isConsumer: kind === 5, isFailed: status?.code === 2 };
  const request = requestOf(factsOf(textsOf(span.attributes)), {
    ...outline,
    exceptionType: textIn(thrown, 'exception.type'),
  });
  return {
    isRequest: kind === 2 || kind === 5,
    weight: 2 ** 56 / Number(2n ** 56n - BigInt(`0x${threshold.padEnd(14, '0')}`)),
    durationSeconds: nanoseconds < 0 ? NaN : nanoseconds / 1e9,
    traceId: Buffer.from(span.traceId, 'base64').toString('hex'),
    message: textIn(thrown, 'exception.message') || (status?.message ?? ''),
    name: namer.name(request),
  };
}

function libraryPoints({ name = '', unit = '', description = '', ...metric }) {
  const { sum, gauge, histogram, exponentialHistogram, summary } = metric;
  const kinds = [sum?.isMonotonic, histogram, exponentialHistogram, summary, sum, gauge];
  const { dataPoints, aggregationTemporality } = sum ?? kinds.find(Boolean);
  const traits = [
    1 + kinds.findIndex(Boolean),
    aggregationTemporality === 1,
    !!(gauge ?? summary ?? aggregationTemporality),
  ];
  return dataPoints.map(({ positive, negative, ...point }) => ({
    texts: [name, unit, description],
    traits: [...traits, point.flags === 1],
    times: [point.startTimeUnixNano, point.timeUnixNano],
    totals: [point.asInt ?? point.asDouble ?? point.sum, point.count, point.scale, point.zeroCount].map(
      (n) => +(n ?? 0),
    ),
    bounds: point.explicitBounds ?? [],
    counts: [point, positive, negative].flatMap((each) => each?.bucketCounts ?? []).map(Number),
    sides: positive ? [positive.offset ?? 0, positive.bucketCounts.length, negative.offset ?? 0] : [],
    attributes: textsOf(point.attributes),
  }));
}

function libraryAll(signal, bytes) {
  const { resourceSpans, resourceMetrics } = decode(signal, bytes);
  return (resourceSpans ?? resourceMetrics).flatMap(({ resource, scopeSpans, scopeMetrics }) =>
    (scopeSpans ?? scopeMetrics)
      .flatMap(({ spans, metrics }) => spans?.map(librarySpan) ?? metrics.flatMap(libraryPoints))
      .map((item) => ({ service: textIn(resource.attributes, 'service.name'), ...item })),
  );
}

/** Returns how many spans and points it has compared. */
export function checkDecoding(seed) {
  const generator = otlpGenerator(seed);
  let compared = 0;
  for (const signal of ['traces', 'metrics']) {
    const request = generator[signal]();
    const bytes = encode(signal, request);
    const own = readAll(signal, bytes);
    const expected = libraryAll(signal, bytes).map((item, i) => ({ ...item, hashes: own[i]?.hashes }));
    deepStrictEqual(own, expected, `seed ${seed}: ${signal} differ from the library's`);
    const fromJson = readAll(signal, rewriteJson(generator.json(request), signal));
    deepStrictEqual(fromJson, own, `seed ${seed}: ${signal} differ as JSON`);
    compared += own.length;
  }
  return compared;
}

/** Damaged requests must be read, or refused as a `BadMessage`. Returns how many were refused. */
export function checkDamage(seed, rounds) {
  const generator = otlpGenerator(seed);
  let refused = 0;
  const isRead = (read) => {
    try {
      return !!read();
    } catch (error) {
      if (!(error instanceof BadMessage)) throw new Error(`seed ${seed}`, { cause: error });
      refused++;
      return false;
    }
  };
  for (const signal of ['traces', 'metrics']) {
    const request = generator[signal]();
    const [bytes, json] = [encode(signal, request), generator.json(request)];
    for (let round = 0; round < rounds; round++) {
      isRead(() => readAll(signal, mutated(bytes, generator.random)));
      const damaged = mutated(json, generator.random);
      // What is taken must be JSON.
      if (isRead(() => readAll(signal, rewriteJson(damaged, signal)))) JSON.parse(damaged.toString());
    }
  }
  return refused;
}
