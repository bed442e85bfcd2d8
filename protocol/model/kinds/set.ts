import { GAUGE } from './gauge.js';
import type { KindTraits } from './traits.js';

/** Each value is the hash of a member. It shows how many different ones a sliding window has; its one total stays 0. */
export const SET: KindTraits = {
  ...GAUGE,
  statType: 'set',
  isStored: false,
  hasBins: true,
  describe: () => 'set, shown as a gauge of the distinct members of the last minute',
  verb: () => 'adds the member with the hash',
};
