import t from 'tap';
import { SpareMemory } from '../../../daemon/meters/spare-memory.ts';

const MIB = 2 ** 20;

function partsInMib(limitMib, usedMib) {
  const { forCounts, forSamples } = new SpareMemory(limitMib * MIB, { shownBytes: usedMib * MIB });
  return [forCounts / MIB, forSamples / MIB];
}

t.test('recent counts and samples share half of what the series leave', async (t) => {
  t.strictSame(partsInMib(256, 236), [8, 2], 'no byte is given twice');
  t.strictSame(partsInMib(256, 0), [32, 8]);
  t.strictSame(partsInMib(256, 300), [4, 1]);
  t.strictSame(partsInMib(4096, 0), [512, 16]);
});
