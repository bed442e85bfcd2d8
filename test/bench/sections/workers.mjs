import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { makeCoordinator, makeMemory, shown } from '../../support/worker.mjs';
import { PAIRS, stream } from '../load.mjs';
import { options, wants } from '../options.mjs';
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

/** For seconds at a time, a shared machine gives two threads far less than twice what it gives one. So turns are short. */
const TURNS_PER_WINDOW = 10;

async function totalIn(memory) {
  const coordinator = makeCoordinator(memory);
  await coordinator.sweep();
  return sum(Object.entries(shown(coordinator)).map(([name, value]) => (name.includes('_sum{') ? 0 : value)));
}

/** Two threads on one case, and their rates in each turn. */
class Pair {
  #expected = 0;
  #turns = [];

  constructor({ series, isShared, form = 'tagged' }) {
    Object.assign(this, { series, isShared, form, load: stream(form, series, 'full') });
    this.memories = Array.from({ length: isShared ? 1 : 2 }, () => makeMemory({ workers: 2 }));
    this.threads = [0, 1].map((id) => {
      const workerData = { id, memory: this.memories[id % this.memories.length], packets: this.load.packets };
      return new Worker(new URL('../feeder.mjs', import.meta.url), { workerData });
    });
  }

  async #feed(thread, seconds) {
    thread.postMessage(seconds);
    const [fed] = await once(thread, 'message');
    const { events, amount } = this.load.tally(0, fed.sent);
    this.#expected += amount;
    return events / fed.seconds;
  }

  async feedBoth(seconds) {
    return sum(await Promise.all(this.threads.map((thread) => this.#feed(thread, seconds))));
  }

  async takeTurn(seconds) {
    const first = await this.#feed(this.threads[0], seconds);
    const two = await this.feedBoth(seconds);
    const second = await this.#feed(this.threads[1], seconds);
    this.#turns.push({ one: (first + second) / 2, two });
  }

  async row() {
    const total = sum(await Promise.all(this.memories.map(totalIn)));
    return {
      Series: this.series,
      Lines: this.form === 'timer' ? 'timers' : 'counters',
      Memory: this.isShared ? 'shared' : 'one each',
      'Million events per second, one worker': median(this.#turns.map(({ one }) => one)) / 1e6,
      'Two workers': median(this.#turns.map(({ two }) => two)) / 1e6,
      Ratio: median(this.#turns.map(({ one, two }) => two / one)),
      Counts: total === this.#expected ? 'exact' : `WRONG: shows ${total} of ${this.#expected}`,
    };
  }
}

export async function run(report) {
  const pairs = CASES.filter(({ series }) => wants({ peer: 'meterd', series })).map((each) => new Pair(each));
  try {
    for (const pair of pairs) await pair.feedBoth(options.seconds);
    for (let turn = 0; turn < TURNS_PER_WINDOW * options.repeats; turn++)
      for (const pair of pairs) await pair.takeTurn(options.seconds / TURNS_PER_WINDOW);
  } finally {
    await Promise.all(pairs.flatMap(({ threads }) => threads.map((thread) => thread.terminate())));
  }
  const rows = await Promise.all(pairs.map((pair) => pair.row()));
  report.table('Tagged lines in 1,432-byte datagrams', rows);
  for (const { Series, Lines, Memory, Ratio } of rows)
    if (Memory === 'shared')
      report.target(`Two workers / one, ${figure(Series)} series of ${Lines}`, Ratio, 'at least', 1.8);
}
