import { once } from 'node:events';
import { get } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededRandom } from '../../support/random.mjs';
import { until } from '../../support/until.mjs';
import { highestBytes, peakWatch, residentBytes } from '../kernel.mjs';
import { sized, wants } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';
import { mib } from '../report.mjs';

export const about = 'Resident memory at --limits.max-memory, through scrapes, checkpoints and a restart';

const LIMIT_MIB = sized(256, 16);
const FLAGS = [
  '--limits.max-series=4000000',
  '--limits.max-series-per-metric=4000000',
  '--statsd.mapping-config=mapping.yml',
  '--web.enable-admin-api',
  '--events.keep-messages',
];
const FILES = { 'mapping.yml': 'mappings: [{match: histogram, name: histogram, observer_type: histogram}]' };
const PROTOBUF = 'application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited';
const BODY_BYTES = 256 * 1024;
/** The length of a step of the recent counts. */
const STEP_MS = sized(10_000, 0);

const random = seededRandom(1);
/** Spread evenly over nine powers of ten. */
const wideValues = (count) => Array.from({ length: count }, () => (10 ** (9 * random() - 4)).toPrecision(3)).join(':');

/**
 * Each sends more series than the limit holds, but for `active`: its meters nearly fill a smaller limit, and then all fail
 * again in each of some `steps`, so that history and samples take all that is left. A line counts `events`.
 */
const FILLS = {
  counters: { series: 10_000 * LIMIT_MIB, line: (i) => `counter:1|c|#user:${i},zone:europe-west-${i % 7}` },
  meters: {
    series: 10_000 * LIMIT_MIB,
    line: (i) => `{"api":"Api${i % 126}","error":"E${i % 135}","labels":{"user":"${i}"}}`,
  },
  active: {
    limitMib: sized(160, 16),
    series: sized(1_000_000, 50_000),
    steps: sized(18, 1),
    line: (i) =>
      `{"api":"Api${i % 126}","error":"E${i % 135}","labels":{"user":"${i}"},` +
      `"trace_id":"${String(i + 1).padStart(32, 'a')}","message":"${'no answer '.repeat(20)}"}`,
  },
  labels: { series: 320 * LIMIT_MIB, line: (i) => `long:1|c|#path:${String(i).padStart(4000, 'x')}` },
  histograms: { series: 391 * LIMIT_MIB, events: 200, line: (i) => `histogram:${wideValues(200)}|h|#user:${i}` },
  summaries: { series: 391 * LIMIT_MIB, events: 200, line: (i) => `summary:${wideValues(200)}|h|#user:${i}` },
};
/** A load with several fills deletes all series between them. */
const LOADS = [...Object.keys(FILLS).map((name) => [name]), ['labels', 'histograms', 'counters']];

/** Posts the lines two requests at a time, and returns how many events were acknowledged. */
async function fill({ daemon }, { series, events = 1, line }) {
  let [next, accepted] = [0, 0];
  const keepPosting = async () => {
    while (next < series) {
      let body = '';
      while (next < series && body.length < BODY_BYTES) body += `${line(next++)}\n`;
      const reply = await daemon.post(body);
      if (reply.status !== 200) throw new Error(`a batch was refused: ${reply.text}`);
      accepted += reply.body.accepted * events;
    }
  };
  await Promise.all([keepPosting(), keepPosting()]);
  return accepted;
}

/** Sends all lines once in each step, and returns how many that were. TCP has no commits, which would collect garbage. */
async function keepActive({ daemon }, { series, steps = 0, line }) {
  const received = async () => (await daemon.get('/v1/status')).body.lines.byTransport.tcp;
  for (let step = 1; step <= steps; step++) {
    const [socket, stepEnd] = [connect(daemon.statsdPort, '127.0.0.1'), sleep(STEP_MS)];
    for (let next = 0; next < series;) {
      let text = '';
      while (next < series && text.length < BODY_BYTES) text += `${line(next++)}\n`;
      if (!socket.write(text)) await once(socket, 'drain');
    }
    socket.end();
    await Promise.all([stepEnd, until(async () => (await received()) >= step * series, 'the lines of a step')]);
  }
  return steps * series;
}

/** Reads a scrape as it comes, and gives each line of it to `onLine`. */
async function stream({ scrapeUrl }, headers, onLine) {
  const [reply] = await once(get(scrapeUrl, { agent: false, headers }), 'response');
  let rest = '';
  for await (const chunk of reply.setEncoding('latin1')) {
    if (!onLine) continue;
    const lines = (rest + chunk).split('\n');
    rest = lines.pop();
    lines.forEach(onLine);
  }
}

async function census(peer) {
  const found = { events: 0, series: 0 };
  await stream(peer, {}, (line) => {
    const value = () => Number(line.slice(line.lastIndexOf(' ')));
    if (/^(counter|long|api_events_total|histogram_count|summary_count)\b/.test(line)) found.events += value();
    else if (line.startsWith('meterd_series ')) found.series = value();
  });
  return found;
}

async function measure(names) {
  const { limitMib = LIMIT_MIB } = FILLS[names[0]];
  const peer = new Meterd({ flags: [`--limits.max-memory=${limitMib}MiB`, ...FLAGS], files: FILES });
  await peer.start();
  try {
    await sleep(sized(2000, 0));
    const idleBytes = residentBytes(peer.pid);
    const peakBytes = peakWatch(peer.pid);
    let sent;
    for (const name of names) {
      if (sent) await peer.daemon.get('/v1/series?all=true', { method: 'DELETE' }).then(() => sleep(sized(3000, 0)));
      sent = (await fill(peer, FILLS[name])) + (await keepActive(peer, FILLS[name]));
    }
    await Promise.all([stream(peer, {}), stream(peer, { accept: PROTOBUF })]);
    const { checkpoints } = (await peer.daemon.get('/v1/status')).body.journal;
    const before = await census(peer);
    const most = mib(peakBytes() - idleBytes);
    await peer.stop('SIGKILL');
    await peer.start();
    const atStart = mib(highestBytes(peer.pid) - idleBytes);
    const after = await census(peer);
    const isExact = before.events === sent && after.events === sent;
    return {
      Load: names.join(', then '),
      'Limit MiB': limitMib,
      Series: before.series,
      Checkpoints: checkpoints - 1,
      'Most MiB above idle': most,
      'At a restart': atStart,
      Counts: isExact ? 'exact' : `WRONG: ${before.events} and ${after.events} of ${sent}`,
    };
  } finally {
    await peer.stop('SIGKILL');
  }
}

export async function run(report) {
  const rows = [];
  for (const names of LOADS)
    if (wants({ variant: names.length > 1 ? 'mixed' : names[0] })) rows.push(await measure(names));
  report.table('Series up to the limit', rows);
  for (const row of rows) {
    const most = Math.max(row['Most MiB above idle'], row['At a restart']);
    report.target(`MiB above idle, ${row.Load}`, most, 'at most', 1.25 * row['Limit MiB'] + 64);
  }
}
