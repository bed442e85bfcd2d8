import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import t from 'tap';
import { labelText, parseLabelText } from '../../../protocol/model/label-text.ts';

t.test('labels are read back as they were, with and without escapes', async (t) => {
  for (const characters of ['a=, é', 'an=,"\\\n']) {
    const value = fc.string({ unit: fc.constantFrom(...characters) });
    const labels = fc.array(fc.tuple(fc.constantFrom('a', 'zone', '_9'), value));
    const property = fc.property(labels, (given) => isDeepStrictEqual(parseLabelText(labelText(given)), given));
    t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 300 }));
  }
});
