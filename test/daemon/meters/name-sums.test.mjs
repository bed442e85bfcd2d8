import t from 'tap';
import { NameSums } from '../../../daemon/meters/name-sums.ts';
import { seededRandom } from '../../support/random.mjs';

t.test('the sums are those that a Map gives, however many meters were expected', async (t) => {
  for (const expected of [0, 5000]) {
    const random = seededRandom(1);
    const below = (limit) => Math.floor(random() * limit);
    const [sums, model] = [new NameSums(expected, 2), new Map()];
    for (let meter = 0; meter < 5000; meter++) {
      const name = below(50) === 0 ? '' : `${['', 'é', '🙂/'][below(3)]}${below(400)}`;
      const amounts = [below(100), below(3)];
      sums.add(name, amounts);
      model.set(
        name,
        amounts.map((amount, i) => amount + (model.get(name)?.[i] ?? 0)),
      );
    }
    t.equal(JSON.stringify([...sums.map((name, own) => [name, [...own]])]), JSON.stringify([...model]));
  }
});
