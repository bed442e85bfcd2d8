import t from 'tap';
import { checkCaches } from '../../../support/otlp/receiver.mjs';

t.test('the caches change no result, through reloads, removals and damaged requests', async (t) => {
  let [cached, uncached] = [0, 0];
  for (let seed = 1; seed <= 4; seed++) {
    const misses = await checkCaches(seed, 20);
    [cached, uncached] = [cached + misses[0], uncached + misses[1]];
  }
  t.ok(cached < 0.9 * uncached, `${cached} of ${uncached} went the slow way`);
});
