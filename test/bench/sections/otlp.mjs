import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageType } from '../../support/otlp/schema.mjs';
import { framed, grpcClient } from '../../support/otlp/senders.mjs';
import { freePort } from '../../support/ports.mjs';
import { cell, pick, running } from '../cells.mjs';
import { sized } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { figure } from '../report.mjs';
import { median } from '../statistics.mjs';
import { cpuPer } from './http/measure.mjs';
import { ITEMS, pointLoad, spanLoad } from './otlp/loads.mjs';

export const about = "What OpenTelemetry's spans and points cost, beside protobufjs";

const PER_SECOND = 100_000;
/** V8 compiles the way of a request only after some thousands of them. */
const WARM_UP_REQUESTS = sized(2500, 5);
const IN_FLIGHT = 4;
const DECODINGS = sized(60, 2);
const METERS = /^api_events_total\S* \S*\} (\S+)$/gm;
const POINTS = /^(?:orders_total|http_server_request_duration_seconds_count)\S* (\S+)$/gm;

/** `bound` is the target, as a share of what protobufjs spends on decoding. */
const LOADS = {
  spans: { title: 'Server spans', make: spanLoad, bound: 0.5 },
  'spans-grpc': { title: 'The same over gRPC', make: spanLoad, isGrpc: true, bound: 0.5 },
  'spans-paths': {
    title: 'Without routes, with durations',
    make: spanLoad,
    hasRoute: false,
    flags: ['--events.durations'],
    bound: 0.5,
  },
  'spans-json': { title: 'Server spans as JSON', make: spanLoad, isJson: true, perSecond: PER_SECOND / 5 },
  sums: { title: 'Cumulative sums', make: pointLoad, processes: 100, bound: 1 },
  histograms: { title: 'Cumulative histograms', make: pointLoad, processes: 100, isHistogram: true, bound: 1 },
  'new-streams': { title: 'Sums that each start a stream', make: pointLoad, processes: 1e7, bound: 1 },
};

async function open({ peer, isGrpc, isJson, grpcPort }, signal) {
  if (isGrpc) {
    let close;
    const client = grpcClient({ teardown: (end) => (close = end) }, `http://127.0.0.1:${grpcPort}`);
    return { close, send: async (body) => (await client.call(signal, framed(body))).code === 0 };
  }
  const agent = new Agent({ keepAlive: true });
  const headers = { 'Content-Type': isJson ? 'application/json' : 'application/x-protobuf' };
  const options = { host: '127.0.0.1', port: peer.httpPort, method: 'POST', path: `/v1/${signal}`, headers, agent };
  return {
    close: () => agent.destroy(),
    send: async (body) => (await once(request(options).end(body), 'response'))[0].resume().statusCode === 200,
  };
}

/** Sends `count` requests of a cell's load, at `perSecond` spans or points. */
async function send(each, count, perSecond) {
  const { load, peer } = each;
  const connection = await open(each, load.signal);
  const [started, before] = [performance.now(), load.amount];
  let sent = 0;
  const keepSending = async () => {
    while (sent < count) {
      const earlyMs = started + ((sent++ * ITEMS) / perSecond) * 1000 - performance.now();
      if (earlyMs > 0) await sleep(earlyMs);
      if (!(await connection.send(load.next()))) throw new Error('a request was refused');
    }
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, keepSending)).finally(connection.close);
  const seconds = (performance.now() - started) / 1000;
  return peer.expect({ packets: sent, events: sent * ITEMS, amount: load.amount - before, dropped: 0, seconds });
}

/** The CPU that protobufjs spends on one span or point, its collector's threads included. */
function decodingNs({ signal, sample }) {
  const type = messageType(signal);
  const before = process.cpuUsage();
  for (let i = 0; i < DECODINGS; i++) type.decode(sample);
  const { user, system } = process.cpuUsage(before);
  return ((user + system) * 1000) / (DECODINGS * ITEMS);
}

async function speed(report, variant, { make, flags = [], perSecond = PER_SECOND, ...config }) {
  const cells = [];
  const samples = make === spanLoad ? METERS : POINTS;
  for (const each of cell(Meterd, ITEMS, variant, { samples })) {
    const grpcPort = await freePort();
    each.peer.flags = [...flags, `--otlp.listen-grpc=127.0.0.1:${grpcPort}`];
    cells.push({ ...each, ...config, grpcPort, load: await make(config) });
  }
  const results = await running(cells, async () => {
    for (const each of cells) await send(each, (WARM_UP_REQUESTS * perSecond) / PER_SECOND, Infinity);
    return cpuPer('events', cells, 'batch', async (each, seconds) => {
      const libraryNs = decodingNs(each.load);
      return { ...(await send(each, Math.ceil((perSecond * seconds) / ITEMS), perSecond)), libraryNs };
    });
  });
  for (const result of results) result.times = median(result.windows.map(({ ns, libraryNs }) => ns / libraryNs));
  const { times } = pick(results, { id: 'meterd' });
  if (config.bound) report.target(`${config.title} / protobufjs' decoding`, times, 'at most', config.bound);
  return results.map((result) => ({
    Load: config.title,
    Receiver: result.peer.name,
    'CPU ns': result.ns,
    Range: result.range,
    'protobufjs ns': median(result.windows.map(({ libraryNs }) => libraryNs)),
    Times: result.times,
    'Per second': result.perSecond,
    Counts: result.counts,
  }));
}

/** One process exports, and then all the others. */
async function manyProcesses(report) {
  const [each] = cell(Meterd, ITEMS, 'processes', { samples: POINTS });
  if (!each) return;
  const { peer } = each;
  const processes = sized(1000, 20);
  each.load = await pointLoad({ processes });
  const after = async (count, processes) => {
    await send(each, count, Infinity);
    const [series, streams] = await peer.own('meterd_series', 'meterd_otlp_streams');
    return { Processes: processes, Series: series, Streams: streams, Counts: (await peer.audit()) || 'exact' };
  };
  const [one, all] = await running([each], async () => [await after(1, 1), await after(processes - 1, processes)]);
  report.table('Processes of one service', [one, all]);
  report.target(`Series of ${figure(processes)} processes / of one`, all.Series / one.Series, 'at most', 1);
}

export async function run(report) {
  const rows = [];
  for (const [variant, config] of Object.entries(LOADS)) rows.push(...(await speed(report, variant, config)));
  report.table(`Requests of ${ITEMS}, with the journal on; CPU for one span or point`, rows);
  await manyProcesses(report);
}
