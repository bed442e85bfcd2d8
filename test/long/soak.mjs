// npm run soak -- [SECONDS]: runs one daemon under mixed load, churn and reloads, and checks its totals.
import { deepStrictEqual, ok, strictEqual } from 'node:assert';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Producer } from '../../protocol/client/index.ts';
import { Daemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { until } from '../support/until.mjs';
import { footprint } from './footprint.mjs';

const seconds = Number(process.argv[2] ?? 600);
const mapping = (help) => `mappings:
- {match: churn.*, name: churn_$1, ttl: 2s}
- {match: soak.wait, name: soak_wait, observer_type: histogram, help: "Version ${help}"}
`;
const flags = ['--statsd.mapping-config=mapping.yml', '--web.zero-first=0s'];
const daemon = await (await Daemon.create(flags, { files: { 'mapping.yml': mapping(0) } })).start();
const producer = new Producer({ urls: [daemon.http] });
const sent = { soak_udp: 0, soak_tcp: 0, soak_wait_count: 0, soak_size_count: 0, api_events_total: 0 };
const lines = (count, make) => Array.from({ length: count }, (_, i) => `${make(i)}\n`).join('');
const totals = (samples) => Object.fromEntries(Object.keys(sent).map((name) => [name, total(samples, name)]));
const endMs = performance.now() + seconds * 1000;

async function every(pauseMs, step) {
  for (let round = 0; performance.now() < endMs; round++) {
    await step(round);
    await sleep(pauseMs);
  }
}

let before = totals({});
console.log(`start: ${footprint(daemon.process.pid)}`);
await Promise.all([
  every(5, async (round) => {
    await daemon.udp(
      lines(100, (i) => `soak.udp:1|c|#n:${(round * 100 + i) % 5000}\nsoak.wait:${i}|ms\nsoak.size:${round}|h`),
    );
    for (const name of ['soak_udp', 'soak_wait_count', 'soak_size_count']) sent[name] += 100;
    await daemon.udp(`churn.c:1|c|#id:${round}\nchurn.g:1|g|#id:${round}\nchurn.t${round}:1|ms\nbad line ${round}`);
  }),
  every(50, async () => {
    await once(
      connect(daemon.statsdPort, '127.0.0.1')
        .end(lines(1000, () => 'soak.tcp:1|c'))
        .resume(),
      'close',
    );
    sent.soak_tcp += 1000;
  }),
  every(5, async (round) => {
    await producer.ready();
    for (let i = 0; i < 200; i++) sent.api_events_total += producer.mark(`Api${round % 50}`, `ERROR_${i % 20}`);
  }),
  every(1000, async (round) => {
    const now = totals(await daemon.scrape());
    for (const name in now) ok(now[name] >= before[name], `${name} fell`);
    before = now;
    strictEqual((await daemon.get('/v1/status')).status, 200);
    if (round % 20 === 19) daemon.write('mapping.yml', mapping(round));
    if (round % 20 === 19) daemon.process.kill('SIGHUP');
    if (round % 60 === 59) console.log(`${Math.round(performance.now() / 1000)} s: ${footprint(daemon.process.pid)}`);
  }),
]);
await producer.close();

const samples = await until(async () => {
  const now = await daemon.scrape();
  return (total(now, 'soak_udp') >= sent.soak_udp || now.meterd_udp_datagrams_dropped_total > 0) && now;
});
console.log(`end:   ${footprint(daemon.process.pid)}`);
deepStrictEqual([samples.meterd_udp_datagrams_dropped_total, samples.meterd_worker_restarts_total], [0, 0]);
strictEqual(await daemon.stop(), 0);
deepStrictEqual(totals(await (await daemon.start()).scrape()), sent);
await daemon.stop();
const events = Object.values(sent).reduce((a, b) => a + b);
console.log(`${events} events, exact after a restart; ${total(samples, 'meterd_series_removed_total')} series expired`);
