// Runs the commands of docs/too-many-series.md as they stand there, but for the daemon's address and its config file.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import t from 'tap';
import { MAIN, meterd, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { until } from '../support/until.mjs';

const page = readFileSync(new URL('../../docs/too-many-series.md', import.meta.url), 'utf8');
const commands = Array.from(page.matchAll(/^\$ (.*)/gm), ([, command]) => command);
const [find, stop, cleanUp] = commands;

const daemon = await startDaemon(t, ['--config.file=meterd.yml', '--limits.max-series-per-metric=200'], {
  files: { 'meterd.yml': 'log.level: info' },
});
const STAND_INS = `
  meterd() { "$NODE" "$MAIN" "$@" --url=${daemon.web}; }
  sudo() { "$@"; }
  systemctl() { [ "$*" = 'reload meterd' ] && kill -HUP ${daemon.process.pid}; }`;

async function shell(command) {
  const script = `${STAND_INS}\n${command.replace('/etc/meterd/', '')}`;
  const env = { ...process.env, NODE: process.execPath, MAIN };
  return (await promisify(execFile)('sh', ['-c', script], { cwd: daemon.folder, env })).stdout;
}
const series = (...args) => meterd(['series', `--url=${daemon.web}`, ...args]);
const health = async () => (await daemon.get('/v1/health')).body;
const flood = (from, count) =>
  Array.from({ length: count }, (_, i) => `{"api":"Cart","error":"E","labels":{"user_id":"u${from + i}"}}`).join('\n');

t.test('a full metric is named with its label, and a first error keeps its name', async (t) => {
  await daemon.post('{"api":"Fetch","error":"TIMEOUT"}');
  t.strictSame(await health(), { healthy: true, problems: [] });
  await daemon.post(flood(0, 3000));
  await until(() => /near its limit.*api_events_total.*--labels.drop=user_id/.test(daemon.log), 'the log to name it');
  t.match(await health(), {
    healthy: false,
    problems: [{ code: 'metric_near_limit', message: /^api_events_total has 200 of .*--labels.drop=user_id/ }],
  });

  const asPrometheus = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };
  await daemon.scrape(asPrometheus);
  await daemon.post('{"api":"Pay","error":"DECLINED","labels":{"region":"eu"}}');
  const scrapes = [await daemon.scrape(asPrometheus), await daemon.scrape(asPrometheus)];
  const reserved = 'api_events_total{api="Pay",error="DECLINED",meterd_overflow="true"}';
  t.strictSame([scrapes[0][reserved], scrapes[1][reserved]], [0, 1], 'increase() sees its first event');
  t.hasStrict(scrapes[1], {
    'meterd_metric_series{metric="api_events_total"}': 200,
    meterd_metric_series_limit: 200,
    meterd_reserve_meters: 2,
    meterd_reserve_meters_limit: 20,
  });
  t.hasStrict((await daemon.get('/v1/meters?api=Pay')).body, {
    meters: [{ api: 'Pay', error: 'DECLINED', labels: { meterd_overflow: 'true' }, count: 1 }],
  });
});

t.test('three commands find the label, stop it and clean up', async (t) => {
  t.equal(commands.length, 3);
  const [, values] = /^METRIC .*\napi_events_total +200 +200 +user_id +(\d+) +u\d+, /.exec(await shell(find));
  t.ok(Math.abs(values / 3000 - 1) < 0.1, `${values} values, with those that found no room`);
  t.match(await series('--delete', 'a'), { status: 1, stderr: /set web.enable-admin-api: true .* reload/ });

  await shell(stop);
  await until(() => daemon.log.includes('reloaded the configuration'), 'the reload');
  t.match(await shell(cleanUp.replace(' --yes', '')), /^TYPE .*\n(counter .*\n){10}This would delete 201 series/);
  t.equal(await shell(cleanUp), 'Deleted 201 series.\n');

  await daemon.post(flood(3000, 500));
  t.strictSame(await daemon.series(), {
    'api_events_total{api="Cart",error="E"}': 500,
    'api_events_total{api="Fetch",error="TIMEOUT"}': 1,
  });
  t.strictSame(await health(), { healthy: true, problems: [] });
  t.notMatch(await shell(find), 'user_id');
  const samples = await daemon.scrape();
  t.strictSame([total(samples, 'meterd_metric_series'), samples.meterd_reserve_meters], [0, 0]);
  t.equal(daemon.log.match(/near its limit/g).length, 1);
});

t.test('meterd series prints a safe table, and refuses slips', async (t) => {
  await daemon.post('wait:250|ms\n{"api":"\\u001b[2J","error":"E"}');
  const [listed, bad, broad, limited] = await Promise.all([
    series('wait', '{error="E"}'),
    series('a{b=c}'),
    series('--delete', '{user=""}', '--yes'),
    series('--delete', 'wait', '--limit=1', '--yes'),
  ]);
  t.strictSame(listed.stdout.split('\n'), [
    'TYPE                VALUE  SERIES',
    'counter                 1  api_events_total{api="\\u001b[2J",error="E"}',
    'counter               500  api_events_total{api="Cart",error="E"}',
    'summary  count=1 sum=0.25  wait',
    '',
  ]);
  t.match(bad, { status: 2, stderr: /value in quotes, at character 5 of the selector: a\{b=>>>c\}/ });
  t.match(broad, { status: 2, stderr: /must name a metric/ });
  t.match(limited, { status: 2, stderr: /--limit does not limit/ });
});

t.test('the routes refuse what they would have to guess at', async (t) => {
  for (const [method, query, detail] of [
    ['GET', 'match[]=a{', /character 3/],
    ['GET', 'match=a', /takes match\[\]/],
    ['GET', 'limit=20001', /from 0 to 20000/],
    ['GET', 'match[]=a&'.repeat(17), /16 selectors/],
    ['GET', 'match[]={a=~"b{900}"}&'.repeat(3), /2000 characters/],
    ['DELETE', 'match[]=', /expected a metric's name/],
    ['DELETE', 'match[]=wait&match[]={a=~".*"}', /must name a metric/],
    ['DELETE', 'match[]=wait&dryrun=true', /dry_run/],
    ['DELETE', 'match[]=wait&dry_run=yes', /true or false/],
  ]) {
    t.match(await daemon.get(`/v1/series?${query}`, { method }), { status: 400, body: { detail } }, query);
  }
  const dryRun = async (path) => (await daemon.get(`${path}&dry_run=true`, { method: 'DELETE' })).body;
  t.strictSame(await dryRun('/v1/series?match[]={error=""}&all=true'), { matched: 1 });
  t.strictSame(await dryRun('/v1/series?match[]={error="E"}&metric=wait'), { matched: 0 });
  t.strictSame(await dryRun('/v1/meters?error=E'), { matched: 2 });
  t.strictSame((await daemon.get('/v1/series?limit=0')).body, { series: [], total: 4 });
});

t.test('an id in the API gets other advice, and uses up its share of the reserve', async (t) => {
  await daemon.post(Array.from({ length: 300 }, (_, i) => `{"api":"/users/${i}","error":"E"}`).join('\n'));
  const { problems } = await health();
  t.match(problems, [{ message: /label api .*--relabel.config/ }, { code: 'reserve_low', message: /^10 of the 20 / }]);
});
