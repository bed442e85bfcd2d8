import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.mjs';
import { cell, counts, running } from '../cells.mjs';
import { deliverHttp } from '../http-sender.mjs';
import { peakWatch } from '../kernel.mjs';
import { Load } from '../load.mjs';
import { options, sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure, mib } from '../report.mjs';
import { median } from '../statistics.mjs';

export const about = 'How long the main thread is held by the ticks and the routes of 1,000,000 meters';

const METERS = sized(1_000_000, 10_000);
/** A slice is 3 ms. The probe's timer adds up to 1 ms, and a turn can also hold a collection or another job's slice. */
const MAX_PAUSE_MS = 10;
const TICK_MS = sized(5500, 100);
const PROBE = new URL('../pause-probe.mjs', import.meta.url).href;

/** The number of APIs that the meters are spread over. The second is what an id in the API's name leads to. */
const APIS = { 'few-apis': 1000, 'many-apis': METERS };
const SERIES_ROUTES = ['/v1/series?limit=20000', '/v1/series?match[]={api=~".*7"}', '/v1/cardinality'];
const SUM_ROUTES = ['/v1/apis', '/v1/errors'];
const ROUTES = {
  'few-apis': [
    '/v1/status',
    ...SUM_ROUTES,
    ...['m1Rate', 'm5Rate', 'm15Rate', 'meanRate', 'count', 'api', 'error'].map((sort) => `/v1/meters?sort=${sort}`),
    ...['api=Call7', 'error=E7', 'errorsOnly=true', 'search=call7+error=e', 'limit=20000'].map(
      (filter) => `/v1/meters?${filter}`,
    ),
    '/metrics',
    ...SERIES_ROUTES,
  ],
  'many-apis': ['/v1/status', ...SUM_ROUTES, '/v1/meters?sort=api&limit=20000', ...SERIES_ROUTES],
};
const JOBS = [
  'a tick',
  '/v1/status',
  ...SUM_ROUTES,
  '/v1/meters',
  '/v1/series',
  '/v1/cardinality',
  'DELETE',
  '/metrics',
];
/** It selects about a ninth of the meters. */
const REMOVAL = '/v1/series?match[]={api=~"Call1.*"}';

function meterLine(index, apis) {
  const [error, amount] = [Math.floor(index / apis), 1 + ((index * 7919) % 1000)];
  return { line: `api_events_total:${amount}|c|#api:Call${index % apis},error:E${error},zone:eu-west-1`, amount };
}

/** The longest pause of the main thread since the last call. */
async function longestPauseMs({ daemon, child }) {
  daemon.log = '';
  child.kill('SIGUSR2');
  const report = () => /^longest pause: (\S+)\n/m.exec(daemon.log);
  await until(report, 'the probe to report');
  return Number(report()[1]);
}

async function timeRemoval({ daemon }) {
  const startMs = performance.now();
  const { status, text } = await daemon.get(REMOVAL, { method: 'DELETE' });
  if (status !== 200 || !(JSON.parse(text).removed > 0)) throw new Error(`the removal answered ${status}: ${text}`);
  return performance.now() - startMs;
}

async function measure({ peer, variant }) {
  let meters = 0;
  const addMeters = (count) => deliverHttp(peer, new Load('batch', count, () => meterLine(meters++, APIS[variant])));
  await addMeters(METERS);
  // The checkpoint and the collections that follow the creation are no part of this.
  await sleep(TICK_MS);

  const rows = [];
  const time = async (During, work, turns = options.repeats) => {
    const [pausesMs, takenMs, peakBytes] = [[], [], peakWatch(peer.pid)];
    for (let turn = 0; turn < turns; turn++) {
      // A new meter makes the daemon forget any list of the series that it has kept.
      await addMeters(1);
      await longestPauseMs(peer);
      takenMs.push(await work());
      pausesMs.push(await longestPauseMs(peer));
    }
    rows.push({
      APIs: APIS[variant],
      During,
      Receiver: peer.name,
      'Longest pause ms': median(pausesMs),
      'Worst of all turns': Math.max(...pausesMs),
      'Answered in ms': median(takenMs),
      'Most MiB': mib(peakBytes()),
    });
  };
  if (variant === 'few-apis') await time('a tick', () => sleep(TICK_MS, NaN));
  for (const route of ROUTES[variant]) await time(route, () => peer.skim(peer.daemon.web + route));
  const checked = await counts(peer);
  await time(`DELETE ${REMOVAL}`, () => timeRemoval(peer), 1);
  return rows.map((row) => ({ ...row, Counts: checked }));
}

export async function run(report) {
  const flags = ['series', 'series-per-metric'].map((limit) => `--limits.max-${limit}=${METERS + 10_000}`);
  const config = { flags: [...flags, '--web.enable-admin-api'], nodeFlags: [`--import=${PROBE}`] };
  const rows = [];
  for (const each of Object.keys(APIS).flatMap((variant) => cell(Meterd, METERS, variant, config)))
    rows.push(...(await running([each], () => measure(each))));
  report.table(`${figure(METERS)} meters`, rows);
  for (const job of JOBS) {
    const own = rows.filter(({ Receiver, During }) => Receiver === 'meterd' && During.startsWith(job));
    const longestMs = Math.max(...own.map((row) => row['Longest pause ms']));
    if (own.length > 0) report.target(`Longest pause in ms during ${job}`, longestMs, 'at most', MAX_PAUSE_MS);
  }
}
