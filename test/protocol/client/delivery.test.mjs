import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { backoffMs } from '../../../protocol/client/destination.ts';
import { LossError, Producer } from '../../../protocol/client/index.ts';
import { resolveOptions } from '../../../protocol/client/options.ts';
import { Sender } from '../../../protocol/client/sender.ts';
import { ManualClock } from '../../support/manual-clock.mjs';
import { freePort } from '../../support/ports.mjs';
import { dropReply, dropRequest, problem, ScriptedDaemon } from '../../support/scripted-daemon.mjs';
import { until } from '../../support/until.mjs';

async function setUp(t, script, options) {
  const daemon = await ScriptedDaemon.start(t);
  daemon.script = script;
  const errors = [];
  const producer = new Producer({ urls: [daemon.url], onError: (error) => errors.push(error), ...options });
  return { daemon, producer, errors };
}

const identity = ({ headers, text }) =>
  [headers['meterd-producer'], headers['meterd-generation'], headers['meterd-sequence'], text].join();

t.test('a batch that may have arrived is sent again exactly as it was', async (t) => {
  const script = [dropRequest, problem(503, 'journal_unavailable'), dropReply, problem(502)];
  const { daemon, producer } = await setUp(t, script, { maxInFlight: 1 });
  producer.mark('a', 'E', 3);
  const flushed = producer.flush();
  producer.mark('b', 'E');
  await flushed;
  await producer.close();
  t.equal(new Set(daemon.batches.slice(0, 5).map(identity)).size, 1);
  t.equal(daemon.events, 4);
  t.match(producer.stats(), { retries: 4, events: 4 });
});

t.test('a flush costs no more for all the others that wait, and waits only for its own marks', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  // The clock stands still, so that no request times out while a slow machine makes all those promises.
  const producer = new Sender(resolveOptions({ urls: [daemon.url], maxInFlight: 1 }), new ManualClock());
  let release;
  daemon.script.push((_, count) => {
    release = daemon.hold();
    return count();
  });
  const flushes = ['a', 'b'].map((api) => {
    producer.mark(api, 'E', 1);
    // If each flush scanned all the flushes before it, this would take many minutes.
    return Promise.all(Array.from({ length: 50_000 }, () => producer.flush()));
  });
  await flushes[0];
  t.equal(daemon.events, 1);
  t.equal(await Promise.race([flushes[1], new Promise((resolve) => setImmediate(resolve, 'waiting'))]), 'waiting');
  release();
  await flushes[1];
  t.equal(daemon.events, 2);
  await producer.close();
});

t.test('it waits as long as Retry-After says', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  daemon.script = [problem(429, 'busy', { 'retry-after': '20' })];
  const clock = new ManualClock();
  const sender = new Sender(resolveOptions({ urls: [daemon.url] }), clock);
  sender.mark('a', 'E', 1);
  const closed = sender.close();
  await until(() => daemon.batches.length === 1 && clock.waitsMs[0] > 20_000);
  clock.advance(20_000);
  t.equal(sender.stats().retries, 0);
  clock.advance(50);
  await closed;
  t.equal(daemon.events, 1);
});

t.test('backoff doubles up to a bound, with jitter', async (t) => {
  for (const [failures, ceilingMs] of Object.entries({ 1: 50, 2: 100, 3: 200, 5000: 2000 })) {
    const waits = Array.from({ length: 50 }, () => backoffMs(failures, 0));
    t.ok(waits.every((waitMs) => waitMs >= ceilingMs / 2 && waitMs <= ceilingMs));
    t.ok(new Set(waits).size > 1);
  }
});

t.test('a join is repeated with the same token', async (t) => {
  const { daemon, producer } = await setUp(t, []);
  daemon.joinScript = [dropReply, problem(429, 'too_many_producers')];
  producer.mark('a', 'E');
  await producer.close();
  const tokens = daemon.requests.map(({ headers }) => headers['meterd-join-token']).filter(Boolean);
  t.same(tokens, Array(3).fill(tokens[0]));
  t.equal(daemon.events, 1);
});

t.test('a daemon with no room for more ids is served by those that have joined', async (t) => {
  const { daemon, producer } = await setUp(t, [], { batchSize: 0 });
  producer.mark('a', 'E');
  await producer.flush();
  daemon.joinScript = Array(100).fill(problem(429, 'too_many_producers', { 'retry-after': '600' }));
  for (let i = 0; i < 20; i++) producer.mark('a', 'E');
  await producer.close();
  t.equal(daemon.events, 21);
});

t.test('a session that the daemon has lost joins again', async (t) => {
  for (const [status, code] of Object.entries({ 404: 'unknown_producer', 409: 'sequence_gap' })) {
    const { daemon, producer } = await setUp(t, [problem(status, code)]);
    producer.mark('a', 'E');
    await producer.close();
    t.equal(daemon.events, 1, code);
    t.match(daemon.batches[1].headers, { 'meterd-generation': '2', 'meterd-sequence': '1' });
  }
});

t.test('two producers with one id do not fence each other for ever', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const producers = [0, 1].map(() => new Producer({ urls: [daemon.url], id: 'twin' }));
  for (let i = 0; i < 10; i++) {
    producers[i % 2].mark('a', 'E');
    await producers[i % 2].flush();
  }
  t.equal(daemon.events, 10);
  t.equal(daemon.batches.length, 11);
  await Promise.all(producers.map((producer) => producer.close()));
});

t.test('a batch whose session is lost after it may have arrived is in doubt, and is not sent again', async (t) => {
  const { daemon, producer, errors } = await setUp(t, [dropReply, problem(404, 'unknown_producer')]);
  producer.mark('a', 'E', 7);
  await t.rejects(producer.flush(), { code: 'in_doubt', events: 7, message: /7 events in doubt.*unknown_producer/ });
  t.match(errors, [{ code: 'in_doubt', events: 7 }]);
  producer.mark('a', 'E');
  await producer.close();
  t.equal(daemon.events, 8);
});

t.test('after a batch is given up in doubt, its sequence is not used for another', async (t) => {
  const { daemon, producer } = await setUp(t, Array(1000).fill(dropReply), { deliveryTimeoutMs: 300 });
  producer.mark('a', 'E');
  await t.rejects(producer.flush(), { code: 'in_doubt' });
  daemon.script = [];
  const counted = daemon.events;
  await until(async () => {
    producer.mark('b', 'E');
    return producer.flush().then(
      () => true,
      () => false,
    );
  });
  t.ok(daemon.events > counted);
  t.not(daemon.batches.at(-1).headers['meterd-generation'], '1');
  await producer.close();
});

t.test('with no daemon, marks are reported as undelivered when their time is up', async (t) => {
  const url = `http://ann:s3cret@127.0.0.1:${await freePort()}`;
  const producer = new Producer({ urls: [url], deliveryTimeoutMs: 200, onError() {} });
  producer.mark('a', 'E', 2);
  producer.mark('', 'E');
  const error = await producer.close().catch((error) => error);
  t.type(error, LossError);
  t.same(error.eventsByCode, { invalid_event: 1, undelivered: 2 });
  t.match(error.message, /ECONNREFUSED/);
  t.notMatch(error.message, /s3cret/);
});

t.test('a connection that is still being made goes with its request, and so holds no process', async (t) => {
  let socket;
  const silent = createServer((accepted) => (socket = accepted.on('error', () => {}).resume()));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => silent.close());
  const clock = new ManualClock();
  const urls = [`https://127.0.0.1:${silent.address().port}`];
  const sender = new Sender(resolveOptions({ urls, deliveryTimeoutMs: 1000, onError() {} }), clock);
  sender.mark('a', 'E', 1);
  const closed = sender.close();
  await until(() => socket);
  clock.advance(1000);
  await t.rejects(closed, { code: 'undelivered' });
  // Left alone, undici would give up after 10 s.
  await until(() => socket.closed, 'the connection to close', 8000);
});

t.test('an outage loses only the marks that are older than the timeout', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const clock = new ManualClock();
  const sender = new Sender(resolveOptions({ urls: [daemon.url], deliveryTimeoutMs: 20_000, onError() {} }), clock);
  daemon.script = [problem(503, 'journal_unavailable', { 'retry-after': '30' })];
  sender.mark('a', 'E', 1);
  clock.advance(5);
  await until(() => daemon.batches.length === 1 && clock.waitsMs.some((waitMs) => waitMs > 30_000));
  for (let second = 0; second < 30; second++) {
    sender.mark('a', 'E', 1);
    clock.advance(1000);
  }
  clock.advance(50);
  await t.rejects(sender.close(), { code: 'undelivered' });
  t.equal(daemon.events + sender.stats().lostEvents.undelivered, 31);
  t.ok(daemon.events >= 20, `${daemon.events} were counted`);
});

t.test('batches avoid a daemon that is down, but one that may have arrived stays', async (t) => {
  const [flaky, sound] = [await ScriptedDaemon.start(t), await ScriptedDaemon.start(t)];
  flaky.script = [dropReply, dropRequest, problem(503, 'journal_unavailable')];
  const producer = new Producer({ urls: [`http://127.0.0.1:${await freePort()}`, flaky.url, sound.url] });
  for (let i = 0; i < 9; i++) {
    producer.mark(`api${i}`, 'E');
    await producer.flush();
  }
  await producer.close();
  t.equal(new Set([...flaky.counted, ...sound.counted]).size, 9);
  t.equal(flaky.events + sound.events, 9);
  t.ok(flaky.events > 0 && sound.events > 0);
});

t.test('a 413 halves the batch, even one that was in doubt', async (t) => {
  const limit = (request, count) => (request.text.length > 150 ? problem(413, 'too_large')() : count());
  const { daemon, producer } = await setUp(t, [dropRequest, ...Array(100).fill(limit)], { compression: 'gzip' });
  for (let i = 0; i < 20; i++) producer.mark(`api${i}`, 'E', 2);
  producer.mark('x'.repeat(200), 'E', 5);
  await t.rejects(producer.close(), { code: 'refused', events: 5, message: /413/ });
  t.equal(daemon.events, 40);
  t.match(producer.stats(), { events: 40, bufferedBytes: 0 });
});

t.test('a 413 for a batch that was counted costs neither it nor the next', async (t) => {
  const { daemon, producer } = await setUp(t, [dropReply, problem(413, 'too_large')]);
  for (const api of ['a', 'b']) {
    producer.mark(api, 'E');
    await producer.flush();
  }
  await producer.close();
  t.equal(daemon.events, 2);
});

t.test('wrong credentials fail at once', async (t) => {
  const { daemon, producer } = await setUp(t, [], { token: 'wrong' });
  daemon.joinScript = [problem(401, 'unauthorized')];
  producer.mark('a', 'E');
  await t.rejects(producer.close(), { code: 'refused', message: /401 unauthorized/ });
  t.equal(daemon.requests[0].headers.authorization, 'Bearer wrong');
});

t.test('lines that the daemon refuses are reported with their events', async (t) => {
  const rejects = [{ line: 2, reason: 'conflict', message: 'no\x1b[2J' }];
  const { producer } = await setUp(t, [() => [200, { accepted: 1, rejected: 1, rejects }]]);
  producer.mark('a', 'E', 2);
  producer.mark('b', 'E', 5, { count: 'x:1' });
  await t.rejects(producer.close(), { code: 'refused', events: 5, message: 'conflict: no\\u001b[2J' });
  t.equal(producer.stats().events, 2);
});

t.test('a loss rejects every flush and close that waits for it, and no later one', async (t) => {
  const rejects = [{ line: 1, reason: 'conflict', message: 'no' }];
  const refuse = () => [200, { accepted: 0, rejected: 1, rejects }];
  const { producer } = await setUp(t, [refuse, refuse]);
  producer.mark('a', 'E', 2);
  const [first, second] = await Promise.allSettled([producer.flush(), producer.flush()]);
  t.match(first.reason, { code: 'refused', events: 2 });
  t.equal(second.reason, first.reason);
  await t.resolves(producer.flush());

  producer.mark('a', 'E', 3);
  const [, closed] = await Promise.allSettled([producer.flush(), producer.close()]);
  t.match(closed.reason, { code: 'refused', events: 3 });
  await t.resolves(producer.close());
});

t.test('it describes itself on joining and when asked', async (t) => {
  const { daemon, producer } = await setUp(t, [(_, count) => [200, { ...count()[1], describe: true }]], {
    token: 'hush',
  });
  producer.mark('Fetch', 'E');
  await producer.close();
  const [join, , description] = daemon.requests;
  t.match(description, { method: 'PUT', url: /-0\/description$/, headers: { 'meterd-generation': '1' } });
  t.match(JSON.parse(join.text), { pid: process.pid, apis: ['Fetch'], settings: { lingerMs: 5 } });
  t.equal(description.text, join.text);
  t.notMatch(join.text, /hush/);
});

t.test('onError hears of many losses at once, and may itself mark', async (t) => {
  const heard = [];
  const producer = new Producer({
    onError: (error) => heard.push([error.code, error.events, producer.mark('a', 'E')]),
  });
  await producer.close();
  for (let i = 0; i < 1000; i++) producer.mark('a', 'E');
  await until(() => heard.length > 0);
  await new Promise(setImmediate);
  t.same(heard, [['closed', 1000, false]]);
});
