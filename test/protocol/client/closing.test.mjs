import t from 'tap';
import { Producer } from '../../../protocol/client/index.ts';
import { freePort } from '../../support/ports.mjs';
import { dropReply, problem, ScriptedDaemon } from '../../support/scripted-daemon.mjs';
import { until } from '../../support/until.mjs';

/** Without the timeout of `close`, each of these would outlast the test. */
const producerFor = (url) => new Producer({ urls: [url], deliveryTimeoutMs: 1e9, onError() {} });
const timers = () => process.getActiveResourcesInfo().filter((name) => name === 'Timeout').length;

t.test('with no daemon, all is undelivered and nothing holds the process', async (t) => {
  const producer = producerFor(`http://127.0.0.1:${await freePort()}`);
  const before = timers();
  producer.mark('a', 'E', 3);
  producer.gauge('g', 7);
  await t.rejects(producer.close({ timeoutMs: 50 }), { eventsByCode: { undelivered: 4 } });
  t.same([producer.stats().bufferedBytes, timers()], [0, before]);
});

t.test('a batch that has no answer is in doubt, and a close that waits already ends too', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const producer = producerFor(daemon.url);
  daemon.hold();
  producer.mark('a', 'E', 2);
  const patient = producer.close();
  await until(() => daemon.batches.length === 1);
  const loss = { eventsByCode: { in_doubt: 2 }, message: /close\(\) gave up after 0 ms/ };
  await Promise.all([t.rejects(producer.close({ timeoutMs: 0 }), loss), t.rejects(patient, loss)]);
});

t.test('so is one that waits to be repeated', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const producer = producerFor(daemon.url);
  daemon.script.push(dropReply, problem(429, 'busy', { 'retry-after': 30 }));
  producer.mark('a', 'E');
  await until(() => daemon.batches.length === 2);
  await t.rejects(producer.close({ timeoutMs: 100 }), { eventsByCode: { in_doubt: 1 } });
  t.equal(daemon.batches.length, 2);
});

t.test('a close that ends in time leaves no timer', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const producer = producerFor(daemon.url);
  const before = timers();
  producer.mark('a', 'E');
  await t.rejects(producer.close({ timeoutMs: '5s' }), { code: 'usage', message: /timeoutMs must be a number/ });
  await producer.close({ timeoutMs: 1e9 });
  t.same([daemon.events, daemon.producers.size, timers()], [1, 0, before]);
});

t.test('gauges wait for each other, also through a retry', async (t) => {
  const daemon = await ScriptedDaemon.start(t);
  const producer = new Producer({ urls: [daemon.url], batchSize: 0 });
  daemon.script.push(problem(429, 'busy'), dropReply);
  for (let value = 1; value <= 5; value++) producer.gauge('g', value);
  await producer.close();
  t.same(daemon.counted.join('').match(/\d+/g), ['1', '2', '3', '4', '5']);
});
