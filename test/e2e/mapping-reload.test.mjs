import { once } from 'node:events';
import { connect } from 'node:net';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { clientSamples, total } from '../support/exposition.mjs';
import { bucketsOf, parseFamilies } from '../support/protobuf.mjs';
import { until } from '../support/until.mjs';

const fileOf = (...rules) => `mappings:\n${rules.map((rule) => `- {${rule}}\n`).join('')}`;
const start = (t, ...rules) =>
  startDaemon(t, ['--statsd.mapping-config=m.yml', '--web.enable-lifecycle'], { files: { 'm.yml': fileOf(...rules) } });
const reloads = async (daemon, outcome) =>
  (await daemon.scrape())[`meterd_config_reloads_total{outcome="${outcome}"}`] ?? 0;

const WAYS = {
  async SIGHUP(daemon) {
    const before = await reloads(daemon, 'success');
    daemon.process.kill('SIGHUP');
    await until(async () => (await reloads(daemon, 'success')) > before);
  },
  async '/-/reload'(daemon) {
    const { status, text } = await daemon.get('/-/reload', { method: 'POST' });
    if (status !== 200) throw new Error(`the reload answered ${status}: ${text}`);
  },
  restart: (daemon) => daemon.restart(),
};

t.test('reloads under load lose no event', async (t) => {
  const rule = (round) => `match: hit.*.*, name: hit_$1, labels: {key: $2, round: ${round}}`;
  const daemon = await start(t, rule(0));
  const KEYS = 20;
  const batch = Array.from({ length: KEYS }, (_, i) => `hit.c.${i}:1|c\nhit.t.${i}:2|h\nhit.g.${i}:+1|g\n`).join('');
  const socket = connect(daemon.statsdPort, '127.0.0.1');
  let batches = 0;
  let reloading = true;
  // The acknowledgement paces the other two, so that the kernel never has to drop a datagram.
  const load = (async () => {
    while (reloading) {
      socket.write(batch.repeat(8));
      await daemon.udp(batch);
      const { status, text } = await daemon.post(batch);
      if (status !== 200) throw new Error(text);
      batches += 10;
      if (batches % 200 === 0) await daemon.afterLines(batches * KEYS * 3);
    }
  })();
  for (let round = 1; round <= 6; round++) {
    daemon.write('m.yml', fileOf(rule(round)));
    await WAYS[round % 2 ? 'SIGHUP' : '/-/reload'](daemon);
    await until(async () => (await daemon.series())[`hit_c{key="0",round="${round}"}`] > 20);
  }
  reloading = false;
  await load;
  await once(socket.end(), 'close');

  const samples = await daemon.afterLines(batches * KEYS * 3);
  for (const name of ['hit_c', 'hit_t_count', 'hit_g']) t.equal(total(samples, name), batches * KEYS, name);
  t.equal(total(samples, 'hit_t_sum'), batches * KEYS * 2);
  await daemon.restart('SIGKILL');
  t.equal(total(await daemon.series(), 'hit_c'), batches * KEYS, 'and they are on disk');
});

t.test('an invalid file changes nothing, and is logged and counted', async (t) => {
  const daemon = await start(t, 'match: a, name: kept');
  daemon.write('m.yml', fileOf('match: a, name: changed', 'match: b'));
  t.match(await daemon.get('/-/reload', { method: 'PUT' }), { status: 500, text: /m.yml:3: the rule has no name/ });
  daemon.process.kill('SIGHUP');
  await until(async () => (await reloads(daemon, 'failure')) === 2);
  t.match(daemon.log, 'm.yml:3: the rule has no name');
  await daemon.post('a:1|c');
  t.same(await daemon.series(), { kept: 1 });
});

for (const [way, apply] of Object.entries(WAYS)) {
  t.test(`new buckets and new types take effect by ${way}`, async (t) => {
    const histogram = (name, bound) => `match: ${name}, name: ${name}, observer_type: histogram, buckets: [${bound}]`;
    const daemon = await start(t, histogram('rebucketed', 1), histogram('same', 1), 'match: old, name: retyped');
    await daemon.post('rebucketed:3|h\nsame:3|h\nwas_summary:3|h\nold:3|c');
    const changed = [histogram('rebucketed', 5), histogram('was_summary', 5), 'match: new, name: retyped'];
    daemon.write('m.yml', fileOf(...changed, `${histogram('same', 1)}, help: Other words., ttl: 1h`));
    await apply(daemon);
    t.equal((await daemon.post('rebucketed:4|h\nsame:4|h\nwas_summary:4|h\nnew:4|g')).status, 200);

    const fresh = (name) => ({
      [`${name}_bucket{le="5"}`]: 1,
      [`${name}_bucket{le="+Inf"}`]: 1,
      [`${name}_sum`]: 4,
      [`${name}_count`]: 1,
    });
    const expected = {
      ...fresh('rebucketed'),
      ...fresh('was_summary'),
      retyped: 4,
      'same_bucket{le="1"}': 0,
      'same_bucket{le="+Inf"}': 2,
      same_sum: 7,
      same_count: 2,
    };
    t.same(await daemon.series(), expected);
    const { text } = await daemon.get('/metrics');
    t.match(text, '# TYPE retyped gauge');
    t.match(text, '# HELP same Other words.');
    for (const name of ['rebucketed', 'was_summary', 'retyped']) await until(() => daemon.log.includes(name), name);
    await daemon.restart('SIGKILL');
    t.same(await daemon.series(), expected, 'the old metrics do not come back');
  });
}

t.test('new quantiles keep the sum and the count', async (t) => {
  const rule = (quantile) => `match: s, name: s, summary_options: {quantiles: [{quantile: ${quantile}}]}`;
  const daemon = await start(t, rule(0.5));
  await daemon.post('s:1|h');
  daemon.write('m.yml', fileOf(rule(0.75)));
  await WAYS.SIGHUP(daemon);
  await daemon.post('s:1|h');
  const series = await daemon.series();
  t.same(Object.keys(series), ['s{quantile="0.75"}', 's_sum', 's_count']);
  t.has(series, { s_sum: 2, s_count: 2 });
});

t.test('gauges, summaries and histograms survive a stop and a kill', async (t) => {
  const daemon = await start(t, 'match: h, name: h, observer_type: histogram, buckets: [1, 10], help: Sizes.');
  const stored = (samples) => Object.entries(clientSamples(samples)).filter(([key]) => !key.includes('quantile'));
  await daemon.udp('set:5|g');
  await daemon.afterLines(1);
  await daemon.restart();
  for (const [i, signal] of ['SIGTERM', 'SIGKILL'].entries()) {
    await daemon.udp('changed:-1.5|g\ns:250|ms\nh:0.5:5:50|h');
    await daemon.post('changed:-1|g\ns:500|ms\nh:5|h');
    await daemon.afterLines(6);
    await daemon.restart(signal);
    const n = i + 1;
    t.same(Object.fromEntries(stored(await daemon.scrape())), {
      set: 5,
      changed: -2.5 * n,
      s_sum: 0.75 * n,
      s_count: 2 * n,
      'h_bucket{le="1"}': n,
      'h_bucket{le="10"}': 3 * n,
      'h_bucket{le="+Inf"}': 4 * n,
      h_sum: 60.5 * n,
      h_count: 4 * n,
    });
  }
  t.match((await daemon.get('/metrics')).text, '# HELP h Sizes.\n# TYPE h histogram');

  const accept = 'application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited';
  const reply = await fetch(`${daemon.web}/metrics`, { headers: { accept } });
  const families = parseFamilies(Buffer.from(await reply.arrayBuffer()));
  const { schema, positiveSpans, positiveDeltas } = families.find(({ name }) => name === 'h').metrics[0].histogram;
  const bucketOf = (value) => Math.ceil(Math.log2(value) * 2 ** schema);
  t.same(
    bucketsOf(positiveSpans, positiveDeltas).filter(([, count]) => count > 0),
    [
      [bucketOf(0.5), 2],
      [bucketOf(5), 4],
      [bucketOf(50), 2],
    ],
    'native buckets too',
  );
});
