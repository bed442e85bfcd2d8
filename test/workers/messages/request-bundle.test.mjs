import t from 'tap';
import { bundle, unbundle } from '../../../workers/messages/request-bundle.ts';

const batch = (numbers, fields) => ({
  type: 'batch',
  changes: Float64Array.from(numbers),
  isRefused: false,
  ...fields,
});

t.test('requests come out of a message as they went in, and in order', async (t) => {
  const requests = [
    batch([1, 2.5, 1]),
    { type: 'join', id: 'a' },
    batch([]),
    batch([4, 5, 1], { isRefused: true }),
    batch([6, 7, 1], { origin: { id: 'a', generation: 9, sequence: 1 } }),
    batch(Array.from({ length: 3000 }, (_, i) => i)),
    batch([2 ** 52, -1, -1, 8, 0, 1]),
  ];
  const message = structuredClone(bundle(requests));
  t.strictSame(unbundle(message), requests);
  t.equal(message.changes.length, 9, 'only small plain batches are packed');
});
