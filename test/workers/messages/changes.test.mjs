import t from 'tap';
import { inSlotOrder, slotOf } from '../../../workers/messages/changes.ts';
import { seededRandom } from '../../support/random.mjs';

const triples = (numbers) => Array.from({ length: numbers.length / 3 }, (_, i) => [...numbers.slice(3 * i, 3 * i + 3)]);
const bySlot = (changes) => changes.toSorted(([a], [b]) => slotOf(a) - slotOf(b));

t.test('sorting loses no change, and keeps those of one series in their order', async (t) => {
  const random = seededRandom(1);
  for (const highestSlot of [1, 1023, 1024, 50_000, 2 ** 26 - 1]) {
    const slots = Array.from({ length: 300 }, (_, i) => Math.ceil((highestSlot * (i + 1)) / 300));
    const changes = Array.from({ length: 2000 }, (_, i) => [
      7 * 2 ** 26 + slots[Math.floor(random() * 300)],
      i,
      -i - 1,
    ]);
    const sorted = triples(inSlotOrder(Float64Array.from([...changes.flat(), 9, 9, 9]), 3 * changes.length));
    t.equal(bySlot(sorted).join(), bySlot(changes).join(), `up to slot ${highestSlot}`);
    t.equal(slotOf(sorted.at(-1)[0]), highestSlot);
  }
});
