// Guesses whether a line or a name has come before. What comes only once would take memory in the tables for nothing.
import { Area } from '../layout';

const PLACE_BITS = 18;
/** The state of a generator of random numbers. */
const DICE = memory.data(4, 4);

/** The low bits of a hash choose its place, and the others are kept there until another hash takes it. */
export function wasSeen(hash: u32): bool {
  const at = Area.Seen + 2 * (hash & ((1 << PLACE_BITS) - 1));
  const rest = (hash >> PLACE_BITS) + 1;
  const before = load<u16>(at);
  // Two that come in turn must not always drive each other out, so a place that is taken is won only half of the time.
  store<u32>(DICE, load<u32>(DICE) * 1_664_525 + 1_013_904_223);
  if (before == 0 || load<i32>(DICE) < 0) store<u16>(at, rest);
  return before == rest;
}
