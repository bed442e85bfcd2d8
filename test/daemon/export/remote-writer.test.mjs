import { randomBytes } from 'node:crypto';
import t from 'tap';
import { BufferPool } from '../../../daemon/commit/buffer-pool.ts';
import { startReceiver } from '../../support/receiver.mjs';
import { Source, startWriter } from '../../support/remote-writer.mjs';
import { counterRow, histogramRow } from '../../support/rows.mjs';
import { until } from '../../support/until.mjs';

const MIB = 1024 * 1024;
const counter = (name, value, id) => counterRow(name, {}, value, id);
const manyRows = (count, row) => Array.from({ length: count }, (_, i) => row(i + 1));
/** About 4 KB that snappy cannot shrink. */
const bulky = (id) => counterRow('bulk', { noise: randomBytes(3000).toString('base64') }, 1, id);

t.test('a new series starts at 0, once; a restored one never does', async (t) => {
  const receiver = await startReceiver(t);
  const source = Object.assign(new Source(counter('old', 7, 1)), { lastRestoredId: 1 });
  source.ownRows = () => [counter('own', 1, 0)];
  await startWriter(t, receiver.url, source);
  await source.pushes();
  source.set(counter('new', 3, 2));
  await until(() => receiver.samples('new').length > 4);
  t.strictSame([receiver.values('old'), receiver.values('own'), receiver.values('new')], [[7], [1], [0, 3]]);
  t.strictSame(receiver.outOfOrder(), []);
});

t.test('no 0 is sent with zero-first off', async (t) => {
  const receiver = await startReceiver(t);
  const { writer } = await startWriter(t, receiver.url, new Source(counter('c', 3, 1)), { zeroFirst: false });
  await writer.stop();
  t.strictSame(receiver.values('c'), [3]);
});

t.test('what happened during an outage arrives after it, in order', async (t) => {
  const receiver = await startReceiver(t);
  await receiver.stop();
  const source = new Source(counter('c', 1, 1));
  const { logged, metric } = await startWriter(t, receiver.url, source);
  await source.pushes(3);
  source.set(counter('c', 2, 1));
  await until(() => metric('requests_total', 'retry') > 2);
  await receiver.start();
  await until(() => receiver.values('c').includes(2) && logged.length > 1);
  t.strictSame(receiver.values('c'), [0, 1, 2]);
  t.strictSame(receiver.outOfOrder(), []);
  t.match(logged, [/will retry.*ECONNREFUSED/, /works again/]);
  t.equal(logged.length, 2);
});

t.test('the 0 outlives an outage that is longer than the age limit', async (t) => {
  const receiver = await startReceiver(t);
  await receiver.stop();
  const config = { queue_config: { sample_age_limit: '500ms' } };
  const { metric } = await startWriter(t, receiver.url, new Source(counter('c', 4, 1)), { config });
  await until(() => metric('samples_dropped_total', 'too_old') > 0);
  await receiver.start();
  await until(() => receiver.values('c').includes(4));
  t.strictSame(receiver.values('c'), [0, 4]);
});

t.test('the 0 is sent again only if the receiver cannot have kept the first value', async (t) => {
  for (const [status, values] of [
    [401, [0, 4]],
    [404, [0, 4]],
    [400, [4]],
  ]) {
    const receiver = await startReceiver(t);
    receiver.answer = () => [receiver.requests.length === 1 ? status : 204];
    const { writer, metric } = await startWriter(t, receiver.url, new Source(counter('c', 4, 1)), { intervalMs: 1e6 });
    await until(() => metric('samples_dropped_total', 'refused') > 0);
    await writer.stop();
    t.strictSame(receiver.values('c'), values, `after ${status}`);
  }
});

t.test('a removed series gets its last value and one stale marker, and may come back at once', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source(counter('gone', 5, 1), counter('back', 9, 2));
  await startWriter(t, receiver.url, source);
  await source.pushes();
  source.set(counter('gone', 6, 1));
  [1, 2].forEach((id) => source.remove(id));
  source.set(counter('back', 1, 4));
  await until(() => receiver.samples('back').filter(({ value }) => value === 1).length > 2);
  t.strictSame(receiver.values('gone'), [0, 5, 6, 'stale']);
  t.strictSame(receiver.values('back'), [0, 9, 'stale', 0, 1]);
  t.strictSame(receiver.outOfOrder(), []);
});

t.test('a series that lives between two pushes is counted, and costs no other its 0', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source();
  source.ownRows = () => [counter('own', 1, 0)];
  const { writer } = await startWriter(t, receiver.url, source, { intervalMs: 1e6 });
  await until(() => receiver.requests[0]);
  source.set(counter('lasting', 7, 1));
  for (const id of [2, 3]) {
    source.set(counter('brief', id, id));
    source.remove(id);
    await Promise.resolve();
  }
  await writer.stop();
  t.strictSame(receiver.values('brief'), [0, 2, 'stale', 0, 3, 'stale']);
  t.strictSame(receiver.values('lasting'), [0, 7]);
  t.strictSame(receiver.outOfOrder(), []);
});

t.test('series that keep going and coming back stay in order', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source();
  await startWriter(t, receiver.url, source, { intervalMs: 5 });
  for (let id = 1; id <= 20; id++) {
    source.set(counter('c', id, id));
    await source.pushes(id % 2);
    source.remove(id);
  }
  await until(() => receiver.values('c').length >= 60);
  t.strictSame(receiver.values('c'), manyRows(20, (id) => [0, id, 'stale']).flat());
  t.strictSame(receiver.outOfOrder(), []);
});

t.test('requests are bounded in samples and split no histogram', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source(...manyRows(10, (id) => histogramRow('h', { id: `${id}` }, id)));
  const config = { queue_config: { max_samples_per_send: 22 } };
  await startWriter(t, receiver.url, source, { config, zeroFirst: false, intervalMs: 1e6 });
  await until(() => receiver.samples().length === 50);
  t.strictSame(
    receiver.requests.map(({ samples }) => samples.length),
    [20, 20, 10],
  );
});

t.test('requests are bounded in bytes, and the pool keeps their buffer within its limit', async (t) => {
  const receiver = await startReceiver(t);
  let limitBytes = 1048588;
  const pool = new BufferPool(() => limitBytes);
  const options = { pool, zeroFirst: false, intervalMs: 1e6 };
  const { writer, metric } = await startWriter(t, receiver.url, new Source(...manyRows(600, bulky)), options);
  await until(() => metric('samples_total') === 600);
  t.strictSame(
    receiver.requests.map(({ body }) => body.length <= 1e6),
    [true, true, true],
  );
  t.strictSame([pool.sizeBytes, pool.skips], [MIB, 0]);
  limitBytes = 600_000;
  await writer.stop();
  t.ok(pool.skips > 0 && pool.sizeBytes <= limitBytes);
});

t.test('a dead receiver fills the queue to its bound, and loses no total and no 0', async (t) => {
  const receiver = await startReceiver(t);
  await receiver.stop();
  const source = new Source(...manyRows(6000, bulky), counter('last', 8, 6001));
  const { writer, metric, logged } = await startWriter(t, receiver.url, source, { removalPatienceMs: 100 });
  await until(() => metric('queue_bytes') > 16 * MIB);
  const [queued, skipped] = [metric('queue_bytes'), metric('pushes_skipped_total')];
  await until(() => metric('pushes_skipped_total') > skipped + 5);
  t.equal(metric('queue_bytes'), queued);
  t.ok(queued < 17.1 * MIB);

  for (let id = 1; id <= 6000; id++) source.remove(id);
  await writer.removals.caughtUp();
  t.match(logged.join(), 'no room for the last values');
  t.ok(metric('queue_bytes') < 22 * MIB, 'stale markers are bounded too');
  t.ok(metric('samples_dropped_total', 'queue_full') > 0);

  await receiver.start();
  await until(() => receiver.values('last').includes(8));
  await writer.stop();
  t.strictSame(receiver.values('last'), [0, 8]);
  t.equal(metric('queue_bytes'), 0);
});

t.test('removed series wait for a receiver that is behind, and let other work run', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source();
  const { writer, metric } = await startWriter(t, receiver.url, source, { intervalMs: 1e6, removalPatienceMs: 1e6 });
  await receiver.stop();
  for (const row of manyRows(7000, bulky)) source.listener(row);
  t.equal(metric('queue_bytes'), 0, 'the removal itself encodes nothing');
  await until(() => metric('queue_bytes') > 16 * MIB);
  t.notOk(writer.removals.hasRoomAfter(2000), 'expiry is told to wait');
  await receiver.start();
  await until(() => metric('samples_total') === 3 * 7000);
  t.equal(metric('samples_dropped_total', 'queue_full'), 0);
});

t.test('a long push lets other work run', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source();
  let hasOtherWorkRun = false;
  let rowsBefore = 0;
  source.rows = function* () {
    setImmediate(() => (hasOtherWorkRun = true));
    while (!hasOtherWorkRun && rowsBefore < 200_000) yield counter(`c${rowsBefore}`, 1, ++rowsBefore);
  };
  await startWriter(t, receiver.url, source, { intervalMs: 1e6 });
  await until(() => hasOtherWorkRun);
  t.ok(rowsBefore < 200_000);
});

t.test('a push that fails is logged, and the next one works', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source(counter('c', 1, 1));
  source.refresh = async () => {
    if (source.refreshes++ === 0) throw new Error('no sweep');
  };
  const { logged } = await startWriter(t, receiver.url, source);
  await until(() => receiver.values('c').includes(1));
  t.match(logged, [/could not read the series.*no sweep/]);
});

t.test('stopping pushes the last values and marks nothing stale', async (t) => {
  const receiver = await startReceiver(t);
  const source = new Source(counter('c', 1, 1));
  const { writer, logged } = await startWriter(t, receiver.url, source, { intervalMs: 1e6 });
  await until(() => receiver.samples().length > 0);
  source.set(counter('c', 2, 1));
  await writer.stop();
  t.strictSame(receiver.values('c'), [0, 2]);
  t.strictSame(logged, []);
});
