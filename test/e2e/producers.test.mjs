import { rmSync } from 'node:fs';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { startDaemon } from '../support/daemon.mjs';
import { startFaultyProxy } from '../support/faulty-proxy.mjs';
import { join, producerAt } from '../support/producer.mjs';
import { until } from '../support/until.mjs';

const DUPLICATE = { status: 200, body: { duplicate: true, accepted: 0 } };
const COUNTED = { status: 200, body: { accepted: 1, durable: true } };
const problem = (status, code, members) => ({ status, body: { code, ...members } });

const daemon = await startDaemon(t, ['--workers=1']);
const listed = async (id) => (await daemon.get('/v1/producers')).body.producers.find((each) => each.id === id);
const count = async (name) => (await daemon.series())[name];

t.test('each sequence counts once, in order', async (t) => {
  const producer = await join(daemon, 'order');
  t.ok(Number.isSafeInteger(producer.generation));
  t.has(await producer.send(2, 'order:1|c'), problem(409, 'sequence_gap', { expected: 1 }));
  t.has(await producer.send(1, 'order:1|c'), COUNTED);
  t.has(await producer.send(1, 'order:50|c\nunseen:1|c'), DUPLICATE);
  const copies = await Promise.all(Array.from({ length: 8 }, () => producer.send(2, 'order:1|c')));
  t.same(copies.map(({ body }) => body.accepted).sort(), [0, 0, 0, 0, 0, 0, 0, 1]);
  t.has(await producer.send(1, 'order:1|c'), DUPLICATE);
  t.same(await daemon.series(), { order: 2 });
});

t.test('only a 200 uses up a sequence', async (t) => {
  const producer = await join(daemon, 'refused');
  t.has(await producer.send(1, 'refused:1|c\nbad line'), problem(400, 'bad_lines'));
  t.has(await producer.send(1, 'refused:1|c'), COUNTED);
  t.has(await producer.send(1, 'bad line'), DUPLICATE);
  t.has(await producer.send(2, ''), { status: 200, body: { accepted: 0 } });
  t.has(await listed('refused'), { sequence: 2 });
  t.equal(await count('refused'), 1);
});

t.test('joining again fences, unless it repeats the last token', async (t) => {
  const first = await join(daemon, 'fence', { token: 'one' });
  await first.send(1, 'fence:1|c');
  t.equal((await join(daemon, 'fence', { token: 'one' })).generation, first.generation);
  t.has(await first.send(1, 'fence:1|c'), DUPLICATE);
  const generations = [first.generation];
  for (const token of ['two', 'one', undefined, undefined]) {
    generations.push((await join(daemon, 'fence', { token })).generation);
  }
  t.equal(new Set(generations).size, 5);
  for (const reply of [first.send(1), first.send(2), first.describe({}), first.leave()]) {
    t.has(await reply, problem(409, 'fenced'));
  }
  t.has(await producerAt(daemon, 'fence', generations.at(-1)).send(1, 'fence:1|c'), COUNTED);
  t.equal(await count('fence'), 2);
});

t.test('a producer that never joined, or left, is unknown', async (t) => {
  const left = await join(daemon, 'left');
  t.equal((await left.leave()).status, 200);
  for (const producer of [left, producerAt(daemon, 'stranger', 1)]) {
    for (const reply of [producer.send(1), producer.describe({}), producer.leave()]) {
      t.has(await reply, problem(404, 'unknown_producer'));
    }
  }
  t.equal(await listed('left'), undefined);
});

t.test('headers, ids and descriptions that are not valid are refused', async (t) => {
  const producer = await join(daemon, 'valid');
  const replies = [
    ...[0, -1, 1.5, 'one', 2 ** 53].map((sequence) => producer.send(sequence)),
    producerAt(daemon, 'valid', 'none').send(1),
    producer.describe([1]),
    daemon.post('hits:1|c', { headers: { 'Meterd-Producer': 'valid' } }),
    daemon.post('hits:1|c', { headers: { 'Meterd-Sequence': '1' } }),
    daemon.post('', { path: `/v1/producers/${'x'.repeat(129)}` }),
    daemon.post('{', { path: '/v1/producers/valid' }),
    daemon.post(undefined, { path: '/v1/producers/valid', method: 'DELETE' }),
  ];
  for (const reply of await Promise.all(replies)) t.has(reply, problem(400, 'bad_request'));
  t.has(await listed('valid'), { generation: producer.generation, sequence: 0 });
});

for (const signal of ['SIGKILL', 'SIGTERM']) {
  t.test(`after ${signal}, producers go on as they were, and descriptions come back on demand`, async (t) => {
    const description = { host: 'web-1', apis: ['Fetch'] };
    const [id, line] = [`on-${signal}`, `${signal}:1|c`];
    const fenced = await join(daemon, id);
    const producer = await join(daemon, id, { description });
    const unanswered = await join(daemon, `${id}-joining`, { token: 'again' });
    const left = await join(daemon, `${id}-left`);
    await left.leave();
    await producer.send(1, line);
    t.same(await listed(id), { id, generation: producer.generation, sequence: 1, description });
    await daemon.restart(signal);

    t.has(await producer.send(1, line), DUPLICATE);
    t.has(await producer.send(3, line), problem(409, 'sequence_gap', { expected: 2 }));
    t.has(await fenced.send(1, line), problem(409, 'fenced'));
    t.has(await left.send(1, line), problem(404, 'unknown_producer'));
    t.equal((await join(daemon, `${id}-joining`, { token: 'again', description })).generation, unanswered.generation);
    t.same((await producer.send(2, line)).body, { accepted: 1, rejected: 0, durable: true }, 'nobody has asked');
    t.equal((await listed(id)).description, null);
    t.same((await listed(`${id}-joining`)).description, description);
    t.equal((await producer.send(3, line)).body.describe, true);
    t.equal((await producer.describe(description)).status, 200);
    t.equal((await producer.send(4, line)).body.describe, undefined);
    t.same((await listed(id)).description, description);
    t.equal(await count(signal), 4);
  });
}

t.test('a description of 1,000 APIs takes no byte on disk', async (t) => {
  const apis = Array.from({ length: 1000 }, (_, i) => `DescribedApi${i}`);
  const sizeBytes = async () => (await daemon.scrape()).meterd_journal_size_bytes;
  const bytesOf = async (id, description) => {
    const before = await sizeBytes();
    const producer = await join(daemon, id, { description });
    if (description) await producer.describe(description);
    await producer.send(1, '');
    return (await sizeBytes()) - before;
  };
  const [silent, talkative] = [await bytesOf('size-a'), await bytesOf('size-b', { apis })];
  t.ok(silent > 0);
  t.equal(talkative, silent);
  t.same((await listed('size-b')).description, { apis });
});

t.test('after a wipe no generation comes again, and the number of producers is limited', async (t) => {
  const old = await join(daemon, 'wiped', { token: 'same' });
  await daemon.stop('SIGKILL');
  rmSync(daemon.path('meterd-data'), { recursive: true });
  daemon.flags.push('--limits.max-producers=1');
  await daemon.start();
  t.has(await old.send(1), problem(404, 'unknown_producer'));
  t.not((await join(daemon, 'wiped', { token: 'same' })).generation, old.generation);
  t.has(await old.send(1), problem(409, 'fenced'));
  t.has(await daemon.post('', { path: '/v1/producers/second' }), problem(429, 'too_many_producers'));
  await (await join(daemon, 'wiped')).leave();
  await t.resolves(join(daemon, 'second'));
});

const ONE_SEAT = ['--limits.max-producers=1', '--limits.producer-silence=1s'];
const takeSeat = (daemon) => until(() => join(daemon, 'newcomer').catch(() => undefined));
const marks = async (daemon) => (await daemon.series())['api_events_total{api="A",error="E"}'];

t.test('a full table shows in the log and the metrics', async (t) => {
  const daemon = await startDaemon(t, ['--limits.max-producers=1']);
  await join(daemon, 'first');
  await t.rejects(join(daemon, 'second'), /429/);
  t.has(await daemon.scrape(), { meterd_producers_limit: 1, meterd_producers_refused_total: 1 });
  await until(() => /"warn".*a new producer was refused.*"second"/.test(daemon.log));
});

t.test('an idle client gives way for good, joins again by itself, and loses nothing', async (t) => {
  const daemon = await startDaemon(t, ONE_SEAT);
  const client = new Producer({ urls: [daemon.http], maxInFlight: 1 });
  client.mark('A', 'E');
  await client.flush();
  await takeSeat(daemon);
  t.has(await daemon.scrape(), { meterd_producers: 1, meterd_producers_evicted_total: 1 });
  await until(() => daemon.log.includes('a silent producer gave way'));
  await daemon.restart('SIGKILL');
  t.match((await daemon.get('/v1/producers')).body.producers, { length: 1, 0: { id: 'newcomer' } });
  client.mark('A', 'E');
  await client.close();
  t.equal(await marks(daemon), 2);
});

t.test('a client that gave way while it was cut off from an answer does not send that batch again', async (t) => {
  const daemon = await startDaemon(t, ONE_SEAT);
  let isCutOff = true;
  let batches = 0;
  const proxy = await startFaultyProxy(t, daemon.httpPort, ({ url }) => {
    if (!isCutOff || !url.startsWith('/v1/events')) return 'pass';
    return batches++ === 0 ? 'resetReply' : 'reset';
  });
  const client = new Producer({ urls: [proxy.url], maxInFlight: 1, onError() {} });
  client.mark('A', 'E');
  const flushed = client.flush().catch((error) => error.code);
  await until(() => marks(daemon));
  await (await takeSeat(daemon)).leave();
  isCutOff = false;
  t.equal(await flushed, 'in_doubt');
  client.mark('A', 'E', 10);
  await client.close();
  t.equal(await marks(daemon), 11);
});
