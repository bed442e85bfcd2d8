/* eslint-disable @typescript-eslint/no-require-imports -- Only one driver may be loaded, and bundlers must find both. */
import type { DriverClass } from './driver.js';

declare const WebAssembly: { Memory: new (pages: { initial: number }) => object };

/** One is for undici's HTTP parser. The other is for that of Node's `fetch`, which loading undici can start. */
const MEMORIES_NEEDED = 2;

/**
 * A WebAssembly memory can reserve 10 GiB of address space, which `ulimit -v` may refuse. Loading undici then ends in
 * a rejection that nobody can catch, so this must be tried first.
 */
function canRunUndici(): boolean {
  try {
    Array.from({ length: MEMORIES_NEEDED }, () => new WebAssembly.Memory({ initial: 1 }));
    return true;
  } catch {
    return false;
  }
}

/** The driver that works in this process. */
export const Driver: DriverClass = canRunUndici()
  ? (require('./undici-driver.js') as typeof import('./undici-driver.js')).UndiciDriver
  : (require('./node-driver.js') as typeof import('./node-driver.js')).NodeDriver;
