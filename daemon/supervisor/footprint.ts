import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { type Libc, Linux } from '../../workers/net/libc.js';

const OWN_MAPPING_FROM_BYTES = 256 * 1024;
const TRIM_EVERY_MS = 10_000;

/** Keeps resident memory near what is in use. The defaults of V8 and of the C library trade it for a little speed. */
export function keepFootprintSmall(libc: Libc | undefined): void {
  stopNurseryGrowth();
  if (!libc) return;
  // A huge page would turn the first touch of each sparse region into 2 MiB.
  libc.prctl(Linux.PR_SET_THP_DISABLE, 1, 0, 0, 0);
  // Left alone, glibc raises this threshold after each large block, and then keeps such blocks when they are freed.
  libc.mallopt?.(Linux.M_MMAP_THRESHOLD, OWN_MAPPING_FROM_BYTES);
  libc.mallopt?.(Linux.M_TRIM_THRESHOLD, 4 * OWN_MAPPING_FROM_BYTES);
  setInterval(() => libc.malloc_trim?.(0), TRIM_EVERY_MS).unref();
}

/** Stops V8's young generation from growing, which would only take memory. Call it again after a thread starts. */
export function stopNurseryGrowth(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** Frees the journal that was read at the start. V8 would keep it for half a minute, since the heap itself is small. */
export function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  setFlagsFromString('--no-expose-gc');
  collect();
}
