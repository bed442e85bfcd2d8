// SIMULATION_SEED=N replays one schedule; with SIMULATION_SCHEDULES it is the first of that many.
// Otherwise schedules run in rounds until every kind of fault has happened.
import { once } from 'node:events';
import t from 'tap';
import { sourceThread } from '../support/source.mjs';

const { SIMULATION_SEED, SIMULATION_SCHEDULES } = process.env;
const FIRST_SEED = Number(SIMULATION_SEED ?? 1);
const SCHEDULES = Number(SIMULATION_SCHEDULES ?? (SIMULATION_SEED ? 1 : 2000));
const ROUND = SIMULATION_SCHEDULES ? SCHEDULES : Math.min(SCHEDULES, 250);
const CHECKPOINT_STEPS = [
  ...['remove', 'open', 'write', 'sync', 'rename'].map((what) => `${what} checkpoint.tmp`),
  ...['list .', 'sync .', 'close journal', 'remove journal'],
];
const FAULTS = [
  ...[...CHECKPOINT_STEPS, 'write journal', 'sync journal', 'truncate journal', 'write reserve'].flatMap((step) => [
    `a crash before ${step}`,
    `an error in ${step}`,
    `a stall in ${step}`,
  ]),
  ...['a torn tail', 'a failed sync', 'a start that cannot write', 'a clean stop on a full disk'],
  ...['a start on a full disk after a failed sync', 'a duplicate in doubt', 'a retry whose original a crash left open'],
];

async function simulate(seeds) {
  const thread = sourceThread(new URL('simulation/thread.mjs', import.meta.url), seeds);
  const [faults] = await once(thread, 'message');
  return faults;
}

t.test('no schedule of faults loses an acknowledged event, counts one twice or takes back a scraped one', async (t) => {
  let missed = FAULTS;
  for (let done = 0; done < SCHEDULES && missed.length > 0; done += ROUND) {
    const seen = new Set((await simulate(Array.from({ length: ROUND }, (_, i) => FIRST_SEED + done + i))).flat());
    missed = missed.filter((fault) => !seen.has(fault));
  }
  t.same(SCHEDULES < 2000 ? [] : missed, [], 'every kind of fault happened');
});

t.test('a schedule is the same each time', async (t) => {
  const faults = await simulate([1, 2, 3, 1, 2, 3]);
  t.same(faults.slice(0, 3), faults.slice(3));
  t.notSame(faults[0], faults[1]);
});
