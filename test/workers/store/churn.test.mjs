import { readdirSync, statSync } from 'node:fs';
import t from 'tap';
import { realDisk } from '../../../daemon/journal/disk.ts';
import { Journal } from '../../../daemon/journal/journal.ts';
import { systemClock } from '../../../protocol/model/clock.ts';
import { effort } from '../../support/effort.mjs';
import { scratch } from '../../support/scratch.mjs';
import { startThread } from '../../support/threads.mjs';
import { makeCoordinator, makeMemory } from '../../support/worker.mjs';

const ROUNDS = effort(24, 100);

t.test('short-lived series pass through a limit of 10,000, and memory and disk stop growing', async (t) => {
  const folder = scratch();
  const memory = makeMemory({ workers: 2, maxSeries: 10_000 });
  let nowMs = 0;
  const journal = new Journal(realDisk(folder), 2 << 20);
  const coordinator = makeCoordinator(memory, {
    journal,
    statsdTtlMs: 1000,
    clock: { ...systemClock, nowMs: () => nowMs },
  });
  await coordinator.open(undefined);
  const threads = await Promise.all([0, 1].map((id) => startThread(memory, id)));
  t.teardown(() => Promise.all([coordinator.close(), ...threads.map(({ thread }) => thread.terminate())]));
  const { table } = coordinator;
  const { removed } = coordinator.figures;

  const rounds = [];
  for (let round = 100; round < 100 + ROUNDS; round++) {
    const linesOf = (id) => [
      `c:1|c|#u:${round}.${id}.$\ng:1|g|#u:${round}.${id}.$\nt:1|ms|#u:${round}.${id}.$\nm${round}_${id}_$:1|c`,
    ];
    const refusals = await Promise.all(threads.map((each, id) => each.send({ lines: linesOf(id), times: 1250 })));
    if (refusals.flat().length > 0) return t.fail(`round ${round} was refused: ${refusals}`);
    await coordinator.sweep();
    const diskBytes = readdirSync(folder).reduce((sum, name) => sum + statSync(`${folder}/${name}`).size, 0);
    rounds.push({ slots: table.top, heap: table.heapArena.top, used: table.budget.usedBytes, diskBytes });
    nowMs += 1000;
    await coordinator.sweep();
  }

  t.equal(removed.expired, 10_000 * ROUNDS);
  const peak = (key, part) => Math.max(...part.map((round) => round[key]));
  for (const key in rounds[0]) {
    const [early, late] = [peak(key, rounds.slice(0, ROUNDS / 2)), peak(key, rounds.slice(ROUNDS / 2))];
    t.ok(late <= early * (key === 'diskBytes' ? 1.25 : 1.01), `${key}: ${early} early, ${late} late`);
  }
});
