import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { until } from '../support/until.mjs';

const METER = 'api_events_total{api="A",error="E"}';
const EVENT = '{"api":"A","error":"E"}';
const ruleFor = (name, ttl) => `- {match: ${name}.*, name: ${name}_$1, ttl: ${ttl}}\n`;
const start = (t, rules, ...flags) =>
  startDaemon(t, ['--statsd.mapping-config=m.yml', ...flags], { files: { 'm.yml': `mappings:\n${rules}` } });
const untilOnly = (daemon, keys, meanwhile) =>
  until(async () => {
    await meanwhile?.();
    return String(Object.keys(await daemon.series()).sort()) === String(keys);
  }, `only ${keys}`);

t.jobs = 2;

t.test("a rule's ttl forgets silent series of every type, for good", async (t) => {
  const daemon = await start(t, ruleFor('brief', '1s'));
  await daemon.post(`brief.c:5|c\nbrief.g:5|g\nbrief.t:5|ms\nplain:1|c\n${EVENT}`);
  await untilOnly(daemon, [METER, 'plain']);
  t.equal(total(await daemon.scrape(), 'meterd_series_removed_total'), 3);
  daemon.write('m.yml', `mappings:\n${ruleFor('brief', '1h')}`);
  await daemon.restart('SIGKILL');
  await daemon.post('brief.c:1|c\nbrief.t:+1|g');
  t.same(await daemon.series(), { [METER]: 1, plain: 1, brief_c: 1, brief_t: 1 }, 'they start anew, in any type');
});

t.test('--statsd.ttl spares meters, rules with a ttl, and series that are written without a change', async (t) => {
  const daemon = await start(t, ruleFor('long', '1h'), '--statsd.ttl=5s');
  await daemon.udp('steady:7|g\nidle:4|c');
  await daemon.afterLines(2);
  await daemon.post(`silent:1|c\nlong.c:1|c\n${EVENT}`);
  await untilOnly(daemon, [METER, 'idle', 'long_c', 'steady'], () => daemon.udp('steady:7|g\nidle:0|c'));
  t.equal(total(await daemon.scrape(), 'meterd_series_removed_total'), 1);
  t.has(await daemon.series(), { steady: 7, idle: 4 });
});

t.test('--events.ttl forgets meters only', async (t) => {
  const daemon = await start(t, '', '--events.ttl=1s');
  await daemon.post(`plain:1|c\n${EVENT}\napi_events_total:1|c|#api:B,error:E`);
  await untilOnly(daemon, ['plain']);
  t.same((await daemon.get('/v1/meters')).body.meters, []);
});

t.test('after a reload, a series takes the new ttl with its next line', async (t) => {
  const daemon = await start(t, ruleFor('job', '1h'), '--web.enable-lifecycle');
  await daemon.post('job.c:1|c\nplain:1|c');
  daemon.write('m.yml', `mappings:\n${ruleFor('job', '1s')}`);
  await daemon.get('/-/reload', { method: 'POST' });
  await daemon.post('job.c:1|c');
  await untilOnly(daemon, ['plain']);
  t.equal(total(await daemon.scrape(), 'meterd_series'), 1);
});

t.test('downtime does not count', async (t) => {
  const daemon = await start(t, ruleFor('job', '5s'));
  await daemon.post('job.c:1|c');
  await daemon.stop();
  const stoppedAt = Date.now();
  await until(() => Date.now() - stoppedAt > 5100, 'the ttl to pass');
  await daemon.start();
  t.same(await daemon.series(), { job_c: 1 });
  await untilOnly(daemon, []);
});
