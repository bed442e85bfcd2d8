import { setFlagsFromString } from 'node:v8';
import { type Libc, Linux } from '../../workers/net/libc.js';
import type { ReleaseMemory } from '../../workers/store/upkeep.js';

const OWN_MAPPING_FROM_BYTES = 256 * 1024;
const TRIM_EVERY_MS = 10_000;

/** Keeps resident memory near what is in use. The defaults of V8 and of the C library trade it for a little speed. */
export function keepFootprintSmall(libc: Libc | undefined, workers: number): void {
  stopNurseryGrowth();
  // With a young generation this small, waking helper threads costs more CPU than the work that they take over.
  setFlagsFromString('--no-parallel-scavenge');
  // Dead buffers are then freed by the time a collection ends, so `GarbageLimit` can tell whether it was enough.
  setFlagsFromString('--no-concurrent-array-buffer-sweeping');
  // V8 would let the old generation grow to four times what is alive, and the bound on memory has no room for that.
  setFlagsFromString('--heap-growing-percent=50');
  if (!libc) return;
  // A huge page would turn the first touch of each sparse region into 2 MiB.
  libc.prctl(Linux.PR_SET_THP_DISABLE, 1, 0, 0, 0);
  // Left alone, glibc raises this threshold after each large block, and then keeps such blocks when they are freed.
  libc.mallopt?.(Linux.M_MMAP_THRESHOLD, OWN_MAPPING_FROM_BYTES);
  libc.mallopt?.(Linux.M_TRIM_THRESHOLD, OWN_MAPPING_FROM_BYTES);
  // Each thread would get a heap of its own, also those of Node and V8 that seldom allocate.
  libc.mallopt?.(Linux.M_ARENA_MAX, workers);
  setInterval(() => libc.malloc_trim?.(0), TRIM_EVERY_MS).unref();
}

/** Stops V8's young generation from growing, which would only take memory. Call it again after a thread starts. */
export function stopNurseryGrowth(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** The system takes back whole pages only, so the bytes at both ends of a range stay as they are. */
export function memoryReleaser(libc: Libc): ReleaseMemory {
  const pageBytes = libc.getpagesize();
  return (region, startByte, endByte) => {
    const bytes = new Uint8Array(region).subarray(startByte, endByte);
    const pages = bytes.subarray(Number(-libc.addressOf(bytes) & BigInt(pageBytes - 1)));
    libc.madvise(pages, pages.length - (pages.length % pageBytes), Linux.MADV_DONTNEED);
  };
}
