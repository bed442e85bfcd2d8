import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { makeCoordinator, makeMemory, shown } from '../../support/worker.mjs';
import { PAIRS, stream } from '../load.mjs';
import { options, sized, wants } from '../options.mjs';
import { figure } from '../report.mjs';
import { median, sum } from '../statistics.mjs';

export const about = 'One worker against two, fed from memory';

const CASES = [
  { series: 1, isShared: true },
  { series: 200, isShared: true },
  { series: PAIRS, isShared: true },
  { series: 1, isShared: true, form: 'timer' },
  // What the machine gives two threads that share nothing: the best that the others can do.
  { series: 200, isShared: false },
];

async function totalIn(memory) {
  const coordinator = makeCoordinator(memory);
  await coordinator.sweep();
  return sum(Object.entries(shown(coordinator)).map(([name, value]) => (name.includes('_sum{') ? 0 : value)));
}

async function measure({ series, isShared, form = 'tagged' }) {
  const load = stream(form, series, 'full');
  const memories = Array.from({ length: isShared ? 1 : 2 }, () => makeMemory({ workers: 2 }));
  const threads = [0, 1].map((id) => {
    const workerData = { id, memory: memories[id % memories.length], packets: load.packets };
    return new Worker(new URL('../feeder.mjs', import.meta.url), { workerData });
  });
  let expected = 0;
  const feed = async (thread) => {
    thread.postMessage(options.seconds / 2);
    const [{ sent, seconds }] = await once(thread, 'message');
    const { events, amount } = load.tally(0, sent);
    expected += amount;
    return events / seconds;
  };
  const rateOf = async (some) => sum(await Promise.all(some.map(feed)));
  const [ones, twos] = [[], []];
  try {
    for (let warmUp = 0; warmUp < sized(2, 1); warmUp++) await rateOf(threads);
    for (let turn = 0; turn < 2 * options.repeats - 1; turn++) {
      ones.push(await rateOf([threads[turn % 2]]));
      twos.push(await rateOf(threads));
    }
  } finally {
    await Promise.all(threads.map((thread) => thread.terminate()));
  }
  const total = sum(await Promise.all(memories.map(totalIn)));
  return {
    Series: series,
    Lines: form === 'timer' ? 'timers' : 'counters',
    Memory: isShared ? 'shared' : 'one each',
    'Million events per second, one worker': median(ones) / 1e6,
    'Two workers': median(twos) / 1e6,
    Ratio: median(twos) / median(ones),
    Counts: total === expected ? 'exact' : `WRONG: shows ${total} of ${expected}`,
  };
}

export async function run(report) {
  const rows = [];
  for (const each of CASES) if (wants({ peer: 'meterd', series: each.series })) rows.push(await measure(each));
  report.table('Tagged lines in 1,432-byte datagrams', rows);
  for (const { Series, Lines, Memory, Ratio } of rows)
    if (Memory === 'shared')
      report.target(`Two workers / one, ${figure(Series)} series of ${Lines}`, Ratio, 'at least', 1.8);
}
