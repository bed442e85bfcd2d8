import { seededRandom } from '../random.mjs';

/** Ways of choosing at random, which give the same for the same seed. */
export function choices(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  return {
    below,
    chance: (share) => random() < share,
    pick: (list) => list[below(list.length)],
    /** From `least` to `most` results of `make`. */
    some: (least, most, make) => Array.from({ length: least + below(most - least + 1) }, make),
    shuffled: (list) =>
      list
        .map((item) => [random(), item])
        .sort(([a], [b]) => a - b)
        .map(([, item]) => item),
  };
}
