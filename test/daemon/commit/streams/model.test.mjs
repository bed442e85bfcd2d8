// STREAM_SEED=N replays one history; with STREAM_HISTORIES it is the first of that many.
import assert from 'node:assert/strict';
import t from 'tap';
import { effort } from '../../../support/effort.mjs';
import { seededRandom } from '../../../support/random.mjs';
import { makeScanner } from '../../../support/scanner.mjs';
import { SlowStreams } from '../../../support/slow-streams.mjs';
import { StreamDaemon } from '../../../support/stream-daemon.mjs';

const { STREAM_SEED, STREAM_HISTORIES } = process.env;
const FIRST_SEED = Number(STREAM_SEED ?? 1);
const HISTORIES = Number(STREAM_HISTORIES ?? (STREAM_SEED ? 1 : effort(12, 100)));
const STEPS = 250;
const TTL = 900;
const KINDS = ['Counter', 'Histogram', 'Exponential', 'Summary', 'Level', 'Gauge'];
/** No two of them share an exponential bucket at a scale from 0 on. */
const VALUES = [-6, 0, 1.5, 3, 5, 12];
const BOUNDS = { a: [0, 2, 6], b: [1, 4, 6, 20] };
const WAITS = [1, 1, 1, 1, 2, 10, 10, 30, 60, 119, 120, 299, 300, 600, 601, 900];
const indexAt = (value, scale) => Math.ceil(Math.log2(Math.abs(value)) * 2 ** scale);
// Making one takes longer than a history, and no line is sent.
const scanner = makeScanner();

/** A process with one instrument. Several may share a resource and a start, and so overlap. */
class Sender {
  #observed = Object.fromEntries(VALUES.map((value) => [value, 0]));
  #scale = 10;

  constructor(pick, kind, now) {
    Object.assign(this, {
      pick,
      kind,
      resource: pick(['a', 'b']),
      isDelta: kind !== 'Gauge' && pick([0, 0, 0, 1]) > 0,
    });
    this.start = pick([0, 0, 'each', 'first', 'first', now - 1, now - 300, now - 301, now - (now % 1000) - 1]);
  }

  point(time) {
    const { pick, kind, resource, isDelta } = this;
    if (this.start === 'first') this.start = time;
    if (isDelta) for (const value of VALUES) this.#observed[value] = 0;
    for (let left = pick([0, 1, 1, 4]); left > 0; left--) this.#observed[pick(VALUES.slice(kind === 'Counter'))]++;
    this.#scale = Math.min(this.#scale, pick([10, 10, 10, 8, 8, 3, 0]));
    const observed = { ...this.#observed };
    const countOf = (test) => VALUES.filter(test).reduce((sum, value) => sum + observed[value], 0);
    const value = VALUES.reduce((sum, value) => sum + value * observed[value], 0);
    const start = this.start === 'each' ? time : this.start;
    const point = { name: kind, kind, resource, isDelta, start, time, value, count: countOf(() => true), observed };
    if (kind === 'Exponential') {
      const bucketsOf = (sign) =>
        Object.fromEntries(
          VALUES.filter((value) => value * sign > 0 && observed[value] > 0).map((value) => [
            indexAt(value, this.#scale) - 1,
            observed[value],
          ]),
        );
      return { ...point, scale: this.#scale, zeroCount: observed[0], positive: bucketsOf(1), negative: bucketsOf(-1) };
    }
    if (kind !== 'Histogram') return point;
    const bounds = BOUNDS[resource];
    const counts = [...bounds, Infinity].map((bound, i) =>
      countOf((each) => each <= bound && !(each <= bounds[i - 1])),
    );
    return { ...point, bounds, counts };
  }
}

function expectedOf({ kind, value, totals, bounds, scale }) {
  if (!totals || kind === 'Counter') return { value: totals ? (totals.sum ?? 0) : value };
  const upTo = (bound) => (bounds ?? []).reduce((sum, each) => sum + (each <= bound ? (totals[each] ?? 0) : 0), 0);
  const expected = { value: totals.sum ?? 0, count: totals.count ?? 0, buckets: bounds?.map(upTo) ?? [] };
  if (kind !== 'Exponential') return expected;
  const bucketsOf = (sign) =>
    VALUES.filter((value) => value * sign > 0 && totals[value] > 0).map((value) => [
      indexAt(value, scale),
      totals[value],
    ]);
  return { ...expected, native: [scale, totals[0] ?? 0, bucketsOf(1), bucketsOf(-1)] };
}

function actualOf(row) {
  if (!row?.observed) return row && { value: row.value };
  const { count, buckets, native } = row.observed;
  const nativePart = native && { native: [native.schema, native.zeroCount, native.positive, native.negative] };
  return { value: row.value, count, buckets, ...nativePart };
}

async function runHistory(t, seed, outcomes) {
  const random = seededRandom(seed);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const options = { streamTtlMs: TTL * 1000, minSegmentBytes: pick([0, 1 << 20]), scanner };
  const daemon = await StreamDaemon.start(t, { ...options, limits: { maxSeries: 100, maxMemoryBytes: 1 << 20 } });
  const model = new SlowStreams(daemon.now, TTL);
  const kinds = [KINDS[seed % KINDS.length], pick(KINDS)];
  const senders = Array.from({ length: 4 }, () => new Sender(pick, pick(kinds), daemon.now));
  const sent = [];
  const wait = (seconds) => [daemon, model].forEach((each) => each.wait(seconds));
  const noteOutcomes = () => Object.entries(daemon.figures.points).forEach(([name, n]) => n && outcomes.add(name));
  const newRequest = () => {
    const chosen = senders.filter(() => random() < 0.5);
    const points = chosen.map((sender) => sender.point(daemon.now));
    const request = [points, points.some(({ isDelta }) => isDelta) ? String(random()) : undefined];
    // A late point of a gauge is the newest only once the others have gone, which the model leaves to a test of its own.
    if (points.every(({ kind }) => kind !== 'Gauge')) sent.push(request);
    return request;
  };
  // Requests that come together share a commit.
  const post = async (...requests) => {
    const replies = await Promise.all(requests.map((request) => daemon.post(...request)));
    for (const [i, { outcome }] of replies.entries()) assert.equal(outcome, model.post(...requests[i]));
  };
  // A crash takes the daemon's clock back to its last commit, and only a run that writes totals is remembered.
  const tick = () =>
    post([[{ name: 'tick', kind: 'Counter', resource: 'c', isDelta: true, time: daemon.now, value: 1 }]]);

  await tick();
  for (let step = 0; step < STEPS; step++) {
    const chance = random() * 100;
    if (chance < 45) await post(newRequest());
    else if (chance < 53) await post(...[pick(sent), newRequest(), sent.at(-1)].filter(Boolean));
    else if (chance < 61) senders[step % senders.length] = new Sender(pick, pick(kinds), daemon.now);
    else if (chance < 63) {
      const name = pick(kinds);
      await daemon.process.remove(name);
      model.series.delete(name);
    } else if (chance < 66) {
      const [points, digest] = newRequest();
      const { outcome } = await daemon.postInVain([...points, { name: 'tick', isDelta: true }], digest);
      assert.equal(outcome, 'journal_unavailable');
      model.wait(1);
    } else if (chance < 70) {
      const downSeconds = pick([0, 100, 5000]);
      await tick();
      noteOutcomes();
      await daemon.restart({ downSeconds, crashes: random() < 0.7 });
      model.wait(1);
      model.beDown(downSeconds);
      await tick();
    } else wait(chance < 99.7 ? pick(WAITS) : 8 * 24 * 3600);
    if (random() < 0.7) wait(1);
    // Without a sweep, what has expired is found by the next point.
    if (random() < 0.3) continue;
    await daemon.shown();
    for (const name of kinds) {
      const expected = model.series.has(name) ? expectedOf(model.series.get(name)) : undefined;
      assert.deepEqual(actualOf(daemon.row(name)), expected, `${name} at step ${step}`);
    }
  }
  noteOutcomes();
  // Sweeps look for silent streams only now and then.
  wait(TTL + 60);
  await daemon.shown();
  assert.deepEqual([daemon.figures.streams, daemon.figures.digests], [0, 0]);
}

t.test('the streams agree with a slow model, through restarts, failed writes, retries and removals', async (t) => {
  const outcomes = new Set();
  for (let seed = FIRST_SEED; seed < FIRST_SEED + HISTORIES; seed++) {
    await runHistory(t, seed, outcomes).catch((error) => {
      throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
    });
  }
  if (HISTORIES > 1) t.same([...outcomes].sort(), ['baseline', 'counted', 'not_newer', 'overlapping', 'reset']);
});
