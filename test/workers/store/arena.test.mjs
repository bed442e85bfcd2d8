import t from 'tap';
import { Need } from '../../../workers/store/budget.ts';
import { ArenaId, ArenaWord, arenaWord } from '../../../workers/store/layout.ts';
import { SlotTable } from '../../../workers/store/slot-table.ts';
import { seededRandom } from '../../support/random.mjs';
import { makeMemory } from '../../support/worker.mjs';

t.test('blocks of any size, taken by two writers and freed in any order, never overlap', async (t) => {
  const random = seededRandom(1);
  const memory = makeMemory();
  const arenas = [0, 1].map((writer) => new SlotTable(memory, writer).heapArena);
  const [owners, blocks] = [new Uint8Array(1 << 20), []];
  let [overlaps, mostTaken] = [0, 0];
  for (let step = 0; step < 60_000; step++) {
    if (blocks.length < 2000 || random() < 0.49) {
      const units = 1 + Math.floor(random() ** 4 * 300);
      const start = arenas[step % 2].take(units, Need.NewSeries);
      overlaps += Number(start === 0 || owners.subarray(start, start + units).includes(1));
      owners.fill(1, start, start + units);
      blocks.push([start, units]);
    } else {
      const [[start, units]] = blocks.splice(Math.floor(random() * blocks.length), 1);
      owners.fill(0, start, start + units);
      arenas[1].free(start, units);
    }
    mostTaken = Math.max(mostTaken, arenas[0].takenUnits);
  }
  t.equal(overlaps, 0);
  t.equal(
    arenas[0].takenUnits,
    owners.reduce((sum, bit) => sum + bit, 0),
  );
  t.ok(arenas[0].top < 1.3 * mostTaken, `${arenas[0].top} units span at most ${mostTaken}`);
});

t.test('a writer finds freed room, however much was freed while it took none', async (t) => {
  const memory = makeMemory();
  const arena = new SlotTable(memory, 0).heapArena;
  const first = arena.take(100, Need.NewSeries);
  arena.free(first, 100);
  new Int32Array(memory.control)[arenaWord(ArenaId.Heap, ArenaWord.Freed)] += 2 ** 31;
  t.equal(arena.take(100, Need.NewSeries), first);
});
