import { setTimeout as sleep } from 'node:timers/promises';
import { counter, histogram, http, metrics, point } from '../../support/otlp/requests.mjs';
import { encode } from '../../support/otlp/schema.mjs';
import { residentBytes } from '../kernel.mjs';
import { sized, wants } from '../options.mjs';
import { Meterd } from '../peers/meterd.mjs';

export const about = "The memory of OpenTelemetry's streams";

const POINTS = 512;
const PROCESSES = sized(1000, 5);
/** So many processes send first, so that compiled code and buffers do not pass for streams. */
const EARLIER_PROCESSES = sized(200, 2);
const BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10];
const ID = 'process-000000';

const points = (fields) => Array.from({ length: POINTS }, (_, i) => point(fields, http(`/route/${i}`, 200)));

/** Each point adds 1 to the samples that are named `load`, `load_total` or `load_count`. */
const LOADS = {
  counters: { metric: () => counter('load', points({ asInt: 1 })) },
  levels: { metric: () => ({ name: 'load', sum: { ...counter('', points({ asInt: 1 })).sum, isMonotonic: false } }) },
  histograms: {
    bucketBytes: 8 * (BOUNDS.length + 1),
    metric: () =>
      histogram(
        'load',
        '',
        points({ count: 1, sum: 11, explicitBounds: BOUNDS, bucketCounts: [...BOUNDS.map(() => 0), 1] }),
      ),
  },
};

/** Sends the request once for each process from `first` up to `end`. */
async function send({ daemon }, body, first, end) {
  const idAt = body.indexOf('process-') + 'process-'.length;
  for (let process = first; process < end; process++) {
    body.write(String(process).padStart(6, '0'), idAt);
    const reply = await daemon.post(body, {
      path: '/v1/metrics',
      headers: { 'Content-Type': 'application/x-protobuf' },
    });
    if (reply.status !== 200 || reply.text !== '') throw new Error(`a request was refused: ${reply.text}`);
  }
}

async function measure(name, { metric, bucketBytes = 0 }) {
  const body = encode('metrics', metrics({ 'service.name': 'shop', 'service.instance.id': ID }, [metric()]));
  const peer = new Meterd({ samples: /^load(?:_total|_count)?\{.*\} (\S+)$/gm });
  const end = EARLIER_PROCESSES + PROCESSES;
  const settled = async () => {
    const [usedBytes] = await peer.own('meterd_memory_used_bytes');
    await sleep(sized(1500, 0));
    return { usedBytes, bytes: residentBytes(peer.pid) };
  };
  await peer.start();
  try {
    await send(peer, body, 0, EARLIER_PROCESSES);
    const before = await settled();
    await send(peer, body, EARLIER_PROCESSES, end);
    const after = await settled();
    await peer.stop('SIGKILL');
    const started = performance.now();
    await peer.start();
    const startSeconds = (performance.now() - started) / 1000;
    // If the crash had lost a stream, its point would count again.
    await send(peer, body, end - EARLIER_PROCESSES, end);
    const { series, total } = peer.read(await peer.scrape());
    const perStream = (key) => (after[key] - before[key]) / (PROCESSES * POINTS) - bucketBytes;
    return {
      Load: name,
      Series: series,
      'Resident bytes': perStream('bytes'),
      'Bytes by its own count': perStream('usedBytes'),
      'Seconds to start': startSeconds,
      Counts: total === end * POINTS && series === POINTS ? 'exact' : `WRONG: ${total} of ${end * POINTS}`,
    };
  } finally {
    await peer.stop('SIGKILL');
  }
}

export async function run(report) {
  const rows = [];
  for (const [name, load] of Object.entries(LOADS)) if (wants({ variant: name })) rows.push(await measure(name, load));
  report.table(`What a stream takes beside its buckets, with ${POINTS} for each process of one service`, rows);
  for (const row of rows) report.target(`Bytes per stream, ${row.Load}`, row['Resident bytes'], 'at most', 150);
}
