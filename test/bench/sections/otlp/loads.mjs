// Requests of 512 spans or points, made and encoded by OpenTelemetry's SDK. A sender then changes ids, times and values in
// their bytes, since encoding each request anew would take the CPU that the daemon needs.
import { randomUUID } from 'node:crypto';
import * as serializers from '@opentelemetry/otlp-transformer';
import sdk from '@opentelemetry/sdk-node';
import { seededRandom } from '../../../support/random.mjs';

export const ITEMS = 512;
const ROUTES = 128;
const STATUSES = [200, 201, 404, 503];
/** The value of each point as it is made, by which its places in the bytes are found. */
const MARK = 77;
const INSTANCE = randomUUID();

const resourceOf = (service) =>
  sdk.resources
    .defaultResource()
    .merge(sdk.resources.detectResources({ detectors: [sdk.resources.processDetector, sdk.resources.osDetector] }))
    .merge(sdk.resources.resourceFromAttributes({ 'service.name': service, 'service.instance.id': INSTANCE }));

/** What the SDK's HTTP instrumentation puts on its histogram. */
const pointAttributes = (route, status) => ({
  'http.request.method': 'GET',
  'url.scheme': 'http',
  'http.response.status_code': status,
  'network.protocol.version': '1.1',
  'http.route': `/api/orders${route}/:id`,
  ...(status >= 500 && { 'error.type': String(status) }),
});

/** And what it puts on a server span. */
function spanAttributes(random, hasRoute) {
  const [route, id, port] = [ROUTES, 1e7, 30_000].map((limit) => Math.floor(random() * limit));
  const status = random() < 0.9 ? 200 : 503;
  return {
    'http.request.method': 'GET',
    'url.scheme': 'http',
    'server.address': 'shop.example',
    'server.port': 8080,
    'network.peer.address': `10.0.${port % 256}.${id % 256}`,
    'network.peer.port': 30_000 + port,
    'network.protocol.version': '1.1',
    'client.address': `10.1.${id % 256}.${port % 256}`,
    'user_agent.original': 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0',
    'url.path': `/api/orders${route}/${id}`,
    'http.response.status_code': status,
    ...(hasRoute && { 'http.route': `/api/orders${route}/:id` }),
  };
}

function placesOf(body, bytes) {
  const places = [];
  for (let at = body.indexOf(bytes); at >= 0; at = body.indexOf(bytes, at + bytes.length)) places.push(at);
  return places;
}

function eightBytes(write, value) {
  const bytes = Buffer.alloc(8);
  bytes[write](value);
  return bytes;
}

/**
 * A load has its `signal`, a `sample` of its bodies as protobuf, and `next()`, which gives a new body. Each of its spans or
 * points adds 1 to a total, but a stream's first point adds `MARK`; `amount` is the sum so far.
 */
export async function spanLoad({ hasRoute = true, isJson = false }) {
  const [random, spans] = [seededRandom(1), []];
  const collector = { onStart() {}, onEnd: (span) => spans.push(span) };
  const provider = new sdk.tracing.BasicTracerProvider({ resource: resourceOf('shop'), spanProcessors: [collector] });
  const tracer = provider.getTracer('@opentelemetry/instrumentation-http');
  const serializer = isJson ? serializers.JsonTraceSerializer : serializers.ProtobufTraceSerializer;
  const templates = Array.from({ length: 8 }, () => {
    spans.length = 0;
    while (spans.length < ITEMS) {
      const attributes = spanAttributes(random, hasRoute);
      tracer
        .startSpan(`GET ${attributes['http.route'] ?? ''}`.trim(), { kind: sdk.api.SpanKind.SERVER, attributes })
        .end();
    }
    const body = Buffer.from(serializer.serializeRequest(spans));
    return { body, idAt: body.indexOf(spans[0].spanContext().traceId, 0, isJson ? 'latin1' : 'hex') };
  });
  return {
    signal: 'traces',
    sample: Buffer.from(serializers.ProtobufTraceSerializer.serializeRequest(spans)),
    amount: 0,
    next() {
      const { body, idAt } = templates[(this.amount / ITEMS) % templates.length];
      const copy = Buffer.from(body);
      copy.write((this.amount += ITEMS).toString(16).padStart(12, '0'), idAt, 'latin1');
      return copy;
    },
  };
}

/** So many `processes` of one service export in turn. Each has a stream for every route and status. */
export async function pointLoad({ isHistogram = false, processes }) {
  const reader = new (class extends sdk.metrics.MetricReader {})();
  const meter = new sdk.metrics.MeterProvider({ resource: resourceOf('shop'), readers: [reader] }).getMeter('shop');
  const advice = {
    explicitBucketBoundaries: [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10],
  };
  const histogram = meter.createHistogram('http.server.request.duration', { unit: 's', advice });
  const counter = meter.createCounter('orders');
  for (let i = 0; i < ITEMS; i++) {
    const attributes = pointAttributes(i % ROUTES, STATUSES[Math.floor(i / ROUTES)]);
    if (!isHistogram) counter.add(MARK, attributes);
    else for (let n = 0; n < MARK; n++) histogram.record(0.03, attributes);
  }
  const { resourceMetrics } = await reader.collect();
  const sample = Buffer.from(serializers.ProtobufMetricsSerializer.serializeRequest(resourceMetrics));
  const [seconds, nanoseconds] = resourceMetrics.scopeMetrics[0].metrics[0].dataPoints[0].endTime;
  const time = BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds);
  // A field's tag tells the time from a start that is equal to it.
  const times = placesOf(sample, Buffer.concat([Buffer.of(0x19), eightBytes('writeBigUInt64LE', time)]));
  const values = placesOf(sample, eightBytes(isHistogram ? 'writeInt32LE' : 'writeDoubleLE', MARK));
  const instanceAt = sample.indexOf(INSTANCE);
  let sent = 0;
  return {
    signal: 'metrics',
    sample,
    amount: 0,
    next() {
      const [body, round] = [Buffer.from(sample), Math.floor(sent / processes)];
      body.write(String(sent++ % processes).padStart(8, '0'), instanceAt, 'latin1');
      const later = eightBytes('writeBigUInt64LE', time + BigInt(round + 1) * 1_000_000n);
      for (const at of times) body.set(later, at + 1);
      for (const at of values) body[isHistogram ? 'writeInt32LE' : 'writeDoubleLE'](MARK + round, at);
      this.amount += ITEMS * (round === 0 ? MARK : 1);
      return body;
    },
  };
}
