// How much memory the tables take.
import { sumOfLanes } from './bytes';
import { numberBytes } from './marks';
import { arena, seriesIndex, shortcutIndex, stringIndex } from './table';

/** The most bytes that each of the four areas has had in use. Memory that was once touched stays resident. */
const PEAKS = memory.data(16, 16);

/** Each index has an area for 2^21 words, and would outgrow it at 5/8 of that. */
const MAX_ENTRIES: u32 = 1_250_000;

function sizes(): v128 {
  return i32x4(arena.bytes, stringIndex.bytes, seriesIndex.bytes + shortcutIndex.bytes, numberBytes());
}

export function usedBytes(): u32 {
  return sumOfLanes(sizes());
}

/** Call it before the tables are emptied, too. */
export function residentBytes(): u32 {
  v128.store(PEAKS, i32x4.max_u(v128.load(PEAKS), sizes()));
  return sumOfLanes(v128.load(PEAKS));
}

export function entryCount(): u32 {
  return stringIndex.count + seriesIndex.count;
}

/** Whether an index takes no more, because it is near its largest size or because too many hashes have collided. */
export function isClogged(): bool {
  return stringIndex.hasLostEntry || seriesIndex.hasLostEntry || entryCount() >= MAX_ENTRIES;
}
