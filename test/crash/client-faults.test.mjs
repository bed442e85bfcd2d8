import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { resolveOptions } from '../../protocol/client/options.ts';
import { Sender } from '../../protocol/client/sender.ts';
import { systemClock } from '../../protocol/model/clock.ts';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { startFaultyProxy } from '../support/faulty-proxy.mjs';
import { until } from '../support/until.mjs';

const FAULTS = ['delay', 'reset', 'dropRequest', 'resetReply', 'cutReply', 'dropReply', 'late'];

/** Waits are a twentieth as long, so that a request times out in half a second. */
const hurriedClock = {
  nowMs: () => systemClock.nowMs() * 20,
  after: (delayMs, action, background) => systemClock.after(delayMs / 20, action, background),
};

function faultsFrom(seed) {
  const faults = fc.sample(fc.constantFrom(...FAULTS, ...Array(14).fill('pass')), { seed, numRuns: 1000 });
  let next = 0;
  return () => faults[next++ % faults.length];
}

for (const [daemonCount, compression] of [
  [1, 'none'],
  [2, 'gzip'],
]) {
  t.test(`totals are exact through a faulty proxy while ${daemonCount} daemon(s) get killed`, async (t) => {
    const daemons = await Promise.all(Array.from({ length: daemonCount }, () => startDaemon(t, ['--workers=1'])));
    const proxies = await Promise.all(daemons.map(({ httpPort }, at) => startFaultyProxy(t, httpPort, faultsFrom(at))));
    const urls = proxies.map(({ url }) => url);
    const sender = new Sender(
      resolveOptions({ urls, compression, batchSize: 500, deliveryTimeoutMs: 4e6 }),
      hurriedClock,
    );
    const expected = {};
    let isMarking = true;
    t.teardown(() => void (isMarking = false));
    const marking = (async () => {
      for (let i = 0; isMarking; i++) {
        const [api, error, count] = [`api${i % 7}`, `E${i % 5}`, 1 + (i % 3)];
        const key = `api_events_total{api="${api}",error="${error}"}`;
        if (!sender.mark(api, error, count)) throw new Error('a mark was dropped');
        expected[key] = (expected[key] ?? 0) + count;
        if (i % 20 === 0) await sleep(2);
        // A slow daemon could never answer a large backlog within the hurried timeout.
        while (isMarking && sender.stats().bufferedBytes > 200_000) await sleep(2);
      }
    })();
    const progress = async () => {
      const goal = sender.stats().requests + 15;
      await until(() => sender.stats().requests >= goal, 'acknowledgements', 60_000);
    };

    for (const victim of [daemons[0], daemons.at(-1)]) {
      await progress();
      await victim.restart('SIGKILL');
    }
    await progress();
    await until(() => proxies.every(({ seen }) => FAULTS.every((fault) => seen[fault])), 'every fault', 60_000);
    isMarking = false;
    await marking;
    await sender.close();

    const sums = {};
    for (const daemon of daemons) {
      const series = await daemon.series();
      t.ok(total(series, 'api_events_total') > 0);
      for (const key in series) sums[key] = (sums[key] ?? 0) + series[key];
    }
    t.same(sums, expected);
    t.equal(sender.stats().events, total(sums, 'api_events_total'));
    t.ok(sender.stats().retries > 0);
  });
}

t.test('a producer goes round a dead daemon, returns to it, and describes itself when asked', async (t) => {
  const [first, second] = await Promise.all([startDaemon(t, ['--workers=1']), startDaemon(t, ['--workers=1'])]);
  const producer = new Producer({ urls: [first.http, second.http], id: 'shop' });
  let marks = 0;
  const send = () => (producer.mark('Fetch', 'NONE') && marks++, producer.flush());
  const counted = async (daemon) => total(await daemon.series(), 'api_events_total');
  for (let i = 0; i < 2; i++) await send();
  await first.stop('SIGKILL');
  t.equal(await counted(second), 1);
  for (let i = 0; i < 10; i++) await send();
  t.equal(await counted(second), 11);

  await first.start();
  const producers = async () => (await first.get('/v1/producers')).body.producers;
  t.match(await producers(), [{ id: 'shop-0', sequence: 1, description: null }]);
  const description = await until(async () => (await send(), (await producers())[0].description));
  t.match(description, { client: 'meterd/client', apis: ['Fetch'] });
  await producer.close();
  t.equal((await counted(first)) + (await counted(second)), marks);
  t.same(await producers(), []);
});
