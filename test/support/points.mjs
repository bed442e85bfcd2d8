// Gives OpenTelemetry's points to a batch as the OTLP reader does, from plain objects.
import { hash } from 'node:crypto';
import { Point, PointKind, shapeOfPoint } from '../../protocol/model/point.ts';
import { Refusal } from '../../protocol/model/refusal.ts';

const point = new Point();

const halvesOf = (...parts) => {
  const digest = hash('sha1', JSON.stringify(parts), 'buffer');
  return [digest.readInt32LE(0), digest.readInt32LE(4)];
};

function nanosecondsOf(seconds) {
  const nanoseconds = BigInt(Math.round(seconds * 1000)) * 1_000_000n;
  return [Number(nanoseconds >> 32n), Number(nanoseconds & 0xffffffffn)];
}

/**
 * A point has a `name`, a `kind` as `PointKind` names it, and a `start` and a `time` in Unix seconds. A histogram has
 * `bounds` and `counts`. An exponential one has a `scale`, a `zeroCount`, and `positive` and `negative`, which map indexes
 * to counts. `isDropped` stands for a label rule, and `meter` names a counter that gets the growth of the count.
 */
export function pointRequest({ context }, points, digest) {
  const { pipeline } = context;
  const batch = context.batchSink('http');
  const slotOf = (name, labels, shape) =>
    orThrow(pipeline.samples.slotFor({ name, labels: Object.entries(labels), shape, source: '' }));
  pipeline.enter();
  try {
    for (const [tag, each] of points.entries()) {
      const { name, labels = {}, help = '', meter, isDropped } = each;
      fill(each);
      const slot = isDropped ? 0 : slotOf(name, labels, shapeOfPoint(point, help));
      const meterSlot = meter ? slotOf(meter, labels, { kind: 'counter', help, ttlMs: 0 }) : 0;
      orThrow(batch.point(point, slot, meterSlot, tag));
    }
  } finally {
    pipeline.leave();
  }
  const bytes = digest === undefined ? undefined : hash('sha256', digest, 'buffer');
  return { type: 'batch', changes: batch.changes, points: batch.points, digest: bytes, isRefused: false };
}

function orThrow(result) {
  if (result instanceof Refusal) throw new Error(result.message);
  return result;
}

function fill({ name, labels, kind = 'Counter', resource = '', start = 0, time = 0, value = 0, ...rest }) {
  const { isDelta = false, tally = 0, bounds = [], scale = 0, zeroCount = 0 } = rest;
  const [positiveOffset, positive] = denseOf(rest.positive);
  const [negativeOffset, negative] = denseOf(rest.negative);
  const counts = rest.counts ?? [...positive, ...negative];
  const count = rest.count ?? counts.reduce((sum, each) => sum + each, zeroCount);
  Object.assign(point, { kind: PointKind[kind], isDelta, tally, value, count, scale, zeroCount });
  Object.assign(point, { positiveOffset, negativeOffset, positiveCount: positive.length });
  Object.assign(point, { boundCount: bounds.length, countCount: counts.length });
  point.bounds.set(bounds);
  point.counts.set(counts);
  [point.streamHigh, point.streamLow] = halvesOf(resource, name, labels);
  [point.resourceHigh, point.resourceLow] = halvesOf(resource);
  [point.startHigh, point.startLow] = nanosecondsOf(start);
  [point.timeHigh, point.timeLow] = nanosecondsOf(time);
}

function denseOf(buckets = {}) {
  const indexes = Object.keys(buckets).map(Number);
  const offset = indexes.length > 0 ? Math.min(...indexes) : 0;
  return [offset, Array.from({ length: Math.max(...indexes) - offset + 1 }, (_, i) => buckets[offset + i] ?? 0)];
}
