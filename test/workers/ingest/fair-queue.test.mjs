import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { FairQueue } from '../../../workers/ingest/fair-queue.ts';

t.test('those who wait go on in order, one in each turn of the event loop', async (t) => {
  const turns = new FairQueue();
  const order = [];
  const work = async (name) => {
    for (let step = 0; step < 2; step++) await turns.next().then(() => order.push(name));
  };
  const done = Promise.all(['a', 'b', 'c'].map(work));
  for (let step = 0; step < 6; step++) await turn().then(() => order.push('.'));
  await done;
  t.equal(order.join(''), 'a.b.c.a.b.c.');
});
