import t from 'tap';
import { resolveOptions } from '../../../protocol/client/options.ts';
import { Sender } from '../../../protocol/client/sender.ts';
import { ManualClock } from '../../support/manual-clock.mjs';
import { ScriptedDaemon } from '../../support/scripted-daemon.mjs';
import { until } from '../../support/until.mjs';

const line = (api, count = 1) => `{"api":"${api}","error":"E","count":${count}}\n`;
const LINE_BYTES = line('a').length;
const NONE = { linger: 0, size: 0, memory: 0, flush: 0 };

async function setUp(t, options, daemonCount = 1) {
  const daemons = await Promise.all(Array.from({ length: daemonCount }, () => ScriptedDaemon.start(t)));
  const clock = new ManualClock();
  const urls = daemons.map(({ url }) => url);
  const sender = new Sender(resolveOptions({ urls, onError() {}, ...options }), clock);
  const mark = (api, count = 1) => sender.mark(api, 'E', count);
  return { daemon: daemons[0], daemons, clock, sender, mark, closed: () => sender.stats().batches };
}

t.test('a batch goes when its first mark is lingerMs old, with equal meters summed', async (t) => {
  const { daemon, clock, sender, mark, closed } = await setUp(t, { lingerMs: 5 });
  clock.advance(1000);
  mark('a');
  clock.advance(4);
  mark('b');
  mark('a', 2);
  t.same(closed(), NONE);
  clock.advance(1);
  t.same(closed(), { ...NONE, linger: 1 });
  await sender.close();
  t.same(daemon.counted, [line('a', 3) + line('b')]);
  t.same(sender.stats(), {
    batches: { ...NONE, linger: 1 },
    requests: 1,
    events: 4,
    effectiveBatchSize: { events: 4, lines: 2, bytes: 2 * LINE_BYTES },
    compressionRatio: 1,
    queueTimeMs: { mean: 5, max: 5 },
    retries: 0,
    drops: 0,
    lostEvents: { invalid_event: 0, buffer_full: 0, closed: 0, refused: 0, undelivered: 0, in_doubt: 0 },
    bufferedBytes: 0,
  });
  t.same(clock.waitsMs, [], 'no timer is left');
});

t.test("requests' marks wait longer, until another mark joins them or lingerMs is set", async (t) => {
  const { clock, sender, mark, closed } = await setUp(t);
  const markRequest = () => sender.mark('request', 'E', 1, undefined, sender.settings.requestPace);
  markRequest();
  clock.advance(499);
  t.same(closed(), NONE);
  clock.advance(1);
  markRequest();
  mark('a');
  clock.advance(5);
  t.same(closed(), { ...NONE, linger: 2 });
  await sender.close();
  t.same(resolveOptions({ lingerMs: 7, batchSize: 9 }).requestPace, { lingerMs: 7, batchSize: 9 });
});

t.test('a batch goes when the next mark would take it past batchSize', async (t) => {
  const { daemon, sender, mark, closed } = await setUp(t, { batchSize: 2 * LINE_BYTES, maxInFlight: 1 });
  mark('a');
  for (let i = 0; i < 9; i++) mark('b');
  t.same(closed(), NONE, 'exactly full');
  mark('b');
  t.same(closed(), { ...NONE, size: 1 }, 'a second digit does not fit');
  await sender.close();
  t.same(daemon.counted, [line('a') + line('b', 9), line('b')]);
  t.same(closed(), { ...NONE, size: 1, flush: 1 });
});

t.test('a line longer than batchSize goes alone and at once', async (t) => {
  const { daemon, sender, mark, closed } = await setUp(t, { batchSize: 0 });
  mark('a');
  t.same(closed(), { ...NONE, size: 1 });
  await sender.close();
  t.same(daemon.counted, [line('a')]);
});

t.test('a sum never passes the largest step of a counter', async (t) => {
  const { daemon, sender, mark } = await setUp(t, { maxInFlight: 1 });
  for (const count of [2 ** 48 - 1, 1, 1, 0.5]) t.ok(mark('a', count));
  await sender.close();
  t.same(daemon.counted, [line('a', 2 ** 48), line('a', 1.5)]);
});

t.test('at maxInFlight the open batch outlives its linger, and full ones are merged', async (t) => {
  const { daemon, clock, sender, mark, closed } = await setUp(t, { batchSize: 2 * LINE_BYTES, maxInFlight: 2 });
  const release = daemon.hold();
  for (const api of 'ab') {
    mark(api);
    clock.advance(5);
  }
  await until(() => daemon.batches.length === 2);
  mark('c');
  clock.advance(100);
  mark('c');
  t.same(closed(), { ...NONE, linger: 2 });
  for (const api of 'defg') mark(api);
  clock.advance(100);
  t.same(closed(), { ...NONE, linger: 2, size: 2 });
  t.equal(daemon.batches.length, 2);
  release();
  await until(() => daemon.counted.length === 4);
  t.same(daemon.counted.slice(2).sort(), [line('c', 2) + line('d') + line('e') + line('f'), line('g')]);
  t.same(closed(), { ...NONE, linger: 3, size: 2 }, 'the late batch went with no flush and no further wait');
  t.equal(daemon.producers.size, 2);
  await sender.close();
  t.equal(daemon.producers.size, 0, 'it left');
});

t.test('a producer id is joined only when it is needed', async (t) => {
  const { daemon, sender, mark } = await setUp(t, { id: 'shop' });
  t.same(daemon.requests, []);
  for (const api of 'abc') {
    mark(api);
    await sender.flush();
  }
  t.same([...daemon.producers], [['shop-0', { generation: 1, sequence: 3 }]]);
  t.same(new Set(daemon.batches.map(({ url }) => url)), new Set(['/v1/events?partial=true']));
  await sender.close();
});

t.test('when memory runs short a batch goes early', async (t) => {
  const { daemon, sender, mark, closed } = await setUp(t, { bufferMemory: 32_768, batchSize: 1e6 });
  let marks = 0;
  while (closed().memory === 0 && marks < 1000) t.ok(mark(`api${marks++}`));
  t.same(closed(), { ...NONE, memory: 1 });
  await sender.close();
  t.equal(daemon.events, marks);
});

t.test('when memory is full, mark drops and ready waits', async (t) => {
  const { daemon, sender, mark } = await setUp(t, { bufferMemory: 16_384, batchSize: 100 });
  const release = daemon.hold();
  let taken = 0;
  while (taken < 10_000 && mark('abcde'[taken % 5])) taken++;
  t.match(sender.stats(), { drops: 1, lostEvents: { buffer_full: 1 } });
  t.ok(sender.stats().bufferedBytes <= 16_384);

  const results = [];
  const callers = Array.from({ length: 500 }, async (_, index) => {
    await sender.ready();
    results.push(mark(`waited${index}`));
  });
  await until(() => daemon.batches.length === 5);
  t.same(results, []);
  release();
  await Promise.all(callers);
  t.same(results, Array(500).fill(true), 'each caller that waited found room');
  await t.rejects(sender.close(), { code: 'buffer_full', events: 1 });
  t.equal(daemon.events, taken + 500);
});

t.test('each batch is compressed on its own', async (t) => {
  const { daemon, sender, mark } = await setUp(t, { compression: 'gzip' });
  for (let i = 0; i < 200; i++) mark(`api${i}`);
  await sender.close();
  t.equal(daemon.events, 200);
  const [{ headers, text }] = daemon.batches;
  t.equal(sender.stats().compressionRatio, headers['content-length'] / text.length);
  t.ok(sender.stats().compressionRatio < 0.5);
  t.equal(sender.stats().bufferedBytes, 0);
});

t.test("one daemon's batch fills, then the next one's", async (t) => {
  const { daemons, sender, mark } = await setUp(t, {}, 3);
  for (let batch = 0; batch < 6; batch++) {
    for (const api of 'abc') mark(api);
    await sender.flush();
  }
  for (const { counted } of daemons) t.same(counted, Array(2).fill(line('a') + line('b') + line('c')));
  await sender.close();
});

t.test('flush waits for earlier marks only', async (t) => {
  const { daemon, sender, mark } = await setUp(t, {});
  mark('a');
  const flushed = sender.flush();
  mark('b');
  await flushed;
  t.same(daemon.counted, [line('a')]);
  await sender.close();
});
