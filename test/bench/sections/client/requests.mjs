// What `watchRequests` adds to the CPU of a server that does nothing else, flat out and at an easy rate.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Daemon } from '../../../support/daemon.mjs';
import { total } from '../../../support/exposition.mjs';
import { getAll } from '../../http-sender.mjs';
import { cpuWatch } from '../../kernel.mjs';
import { sized } from '../../options.mjs';
import { median } from '../../statistics.mjs';

/** The difference is small, so the servers take many short turns. Two processes differ too, so each kind has several. */
const [PAIRS, TURNS, TURN_SECONDS, WARM_UP_SECONDS] = sized([3, 3, 1, 3], [1, 1, 0.1, 0.1]);
const RATES = { 'Flat out': Infinity, '3,000 a second': 3000 };
/** Long enough for the last batch to go. */
const TAIL_MS = 520;

const RESOURCES = 'orders carts items users invoices refunds coupons reviews prices parcels'.split(' ');
/** 40 routes, with ids that do not repeat soon. */
const pathOf = (index) =>
  `/api/${RESOURCES[index % 10]}/${index}${['', '/status', '/history?page=2', '/lines'][Math.floor(index / 10) % 4]}`;

async function startServer(...args) {
  const child = fork(new URL('server.mjs', import.meta.url), args, { execArgv: [], env: {} });
  const next = async () => (await once(child, 'message', { signal: AbortSignal.timeout(60_000) }))[0];
  return { child, port: await next(), served: () => (child.send('total'), next()) };
}

async function cpuPerRequest({ child, port }, perSecond, seconds) {
  const cpuNs = cpuWatch(child.pid);
  const requests = await getAll(port, pathOf, perSecond, seconds);
  await sleep(TAIL_MS);
  return cpuNs() / requests;
}

/** Adds pairs of `[bare, watched]` to `turns`, and returns how many requests were watched. */
async function comparePair(daemon, turns) {
  const servers = [await startServer(), await startServer(daemon.http)];
  try {
    for (const server of servers) await cpuPerRequest(server, Infinity, WARM_UP_SECONDS);
    for (const [name, rate] of Object.entries(RATES)) {
      for (let turn = 0; turn < TURNS; turn++) {
        const pair = [];
        for (const server of servers) pair.push(await cpuPerRequest(server, rate, TURN_SECONDS));
        (turns[name] ??= []).push(pair);
      }
    }
    return await servers[1].served();
  } finally {
    for (const { child } of servers) child.kill('SIGKILL');
  }
}

export async function watchedRequests(report) {
  const daemon = await (await Daemon.create(['--workers=1'])).start();
  const turns = {};
  try {
    let served = 0;
    for (let pair = 0; pair < PAIRS; pair++) served += await comparePair(daemon, turns);
    const samples = await daemon.scrape();
    for (const name of ['api_events_total', 'api_duration_seconds_count']) {
      if (total(samples, name) !== served) throw new Error(`${name} is ${total(samples, name)}, not ${served}`);
    }
  } finally {
    await daemon.stop('SIGKILL');
  }
  const rows = Object.entries(turns).map(([Load, pairs]) => ({
    Load,
    Bare: median(pairs.map(([bare]) => bare)),
    Watched: median(pairs.map(([, watched]) => watched)),
    Ratio: median(pairs.map(([bare, watched]) => watched / bare)),
  }));
  report.table("CPU ns per request in a node:http server's process, 40 routes with ids, sending included", rows);
  for (const { Load, Ratio } of rows)
    report.target(`watchRequests / bare, ${Load.toLowerCase()}`, Ratio, 'at most', 1.1);
}
