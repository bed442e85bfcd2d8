import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { scratch } from '../support/scratch.mjs';

const built = new Map();

/** Compiles native/`name`.c, once, and returns the path of the result. */
export function native(name, flags = []) {
  if (!built.has(name)) {
    const [source, output] = [fileURLToPath(new URL(`native/${name}.c`, import.meta.url)), join(scratch(), name)];
    execFileSync('cc', ['-O2', ...flags, '-o', output, source]);
    built.set(name, output);
  }
  return built.get(name);
}

/** The environment that gives a C program the receive buffer of the others. */
export function withReadBuffer() {
  return { LD_PRELOAD: native('read-buffer', ['-shared', '-fPIC']) };
}
