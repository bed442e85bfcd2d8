// What one event costs the service that counts it: `mark`, beside the two usual ways to count in Node.
import { setImmediate as nextTurn } from 'node:timers/promises';
import StatsD from 'hot-shots';
import { Counter, Registry } from 'prom-client';
import { Producer } from '../../../protocol/client/index.ts';
import { Daemon } from '../../support/daemon.mjs';
import { total } from '../../support/exposition.mjs';
import { wants } from '../options.mjs';
import { median, sum } from '../statistics.mjs';
import { watchedRequests } from './client/requests.mjs';

export const about = "The client's mark, against prom-client and hot-shots, and what watchRequests adds to a server";

const APIS = Array.from({ length: 20 }, (_, index) => `Api${index}`);
const ERRORS = Array.from({ length: 10 }, (_, index) => `ERROR_${index}`);
const ROUNDS = 5;
const ROUND_MS = 300;
/** The event loop turns between bursts, so that the sending is paid for too. */
const PASSES_PER_BURST = 10;
const BURST = PASSES_PER_BURST * APIS.length * ERRORS.length;

/** Each has a loop of its own, because a shared one would see several callees and inline none. */
function contenders({ producer, counters, statsd }) {
  return {
    'meterd mark': [
      () => {
        for (const api of APIS) for (const error of ERRORS) producer.mark(api, error);
      },
      () => {
        for (const api of APIS) for (const error of ERRORS) producer.mark(api, error, 1, { broker: '2' });
      },
    ],
    'prom-client inc': [
      () => {
        for (const api of APIS) for (const error of ERRORS) counters[0].inc({ api, error });
      },
      () => {
        for (const api of APIS) for (const error of ERRORS) counters[1].inc({ api, error, broker: '2' });
      },
    ],
    'hot-shots increment, buffered': [
      () => {
        for (const api of APIS) for (const error of ERRORS) statsd.increment('events', 1, { api, error });
      },
      () => {
        for (const api of APIS) for (const error of ERRORS) statsd.increment('events', 1, { api, error, broker: '2' });
      },
    ],
  };
}

/** The CPU of this whole process, for each event. */
async function round(pass) {
  const before = process.cpuUsage();
  let events = 0;
  for (const endMs = performance.now() + ROUND_MS; performance.now() < endMs; events += BURST) {
    for (let i = 0; i < PASSES_PER_BURST; i++) pass();
    await nextTurn();
  }
  const { user, system } = process.cpuUsage(before);
  return { events, ns: ((user + system) * 1000) / events };
}

async function measure(daemon) {
  const producer = new Producer({ urls: [daemon.http] });
  const statsd = new StatsD({
    host: '127.0.0.1',
    port: daemon.statsdPort,
    maxBufferSize: 1432,
    includeDataDogTags: false,
  });
  const counter = (labelNames) => new Counter({ name: 'e', help: 'e', labelNames, registers: [new Registry()] });
  const counters = [counter(['api', 'error']), counter(['api', 'error', 'broker'])];
  const all = Object.entries(contenders({ producer, counters, statsd }));
  const results = all.map(() => [[], []]);
  // The first round warms up. The contenders take turns, so that a noisy moment falls on all of them.
  for (let i = 0; i <= ROUNDS; i++) {
    for (const [row, [, passes]] of all.entries()) {
      for (const [column, pass] of passes.entries()) results[row][column].push(await round(pass));
      await producer.flush();
    }
  }
  await producer.close();
  await new Promise((resolve) => statsd.close(resolve));
  const marked = sum(results[0].flat().map(({ events }) => events));
  const counted = total(await daemon.scrape(), 'api_events_total');
  if (counted !== marked) throw new Error(`the daemon counted ${counted} of ${marked} marks`);
  const medianNs = (rounds) => median(rounds.slice(1).map(({ ns }) => ns));
  return all.map(([name], row) => ({ name, ns: results[row].map(medianNs) }));
}

export async function run(report) {
  if (wants({ variant: 'mark' })) await marks(report);
  if (wants({ variant: 'requests' })) await watchedRequests(report);
}

async function marks(report) {
  const daemon = await (await Daemon.create(['--workers=1'])).start();
  const rows = await measure(daemon).finally(() => daemon.stop('SIGKILL'));
  const [mark, promClient, hotShots] = rows;
  const worstRatio = (peer) => Math.max(...mark.ns.map((ns, column) => ns / peer.ns[column]));
  report.table(
    `CPU ns per event in the caller's process, ${APIS.length * ERRORS.length} known meters, sending included`,
    rows.map(({ name, ns }) => ({ Call: name, 'API and error': ns[0], 'With one more label': ns[1] })),
  );
  report.target("mark's cost over prom-client's", worstRatio(promClient), 'at most', 1);
  report.target("mark's cost over hot-shots'", worstRatio(hotShots), 'below', 0.5);
}
