// Lets threads and child processes load the TypeScript source, as the test that starts them can.
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';

/** The absolute path of a file, given from the top of the repository. */
export const sourcePath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Node's flags for a child process that loads the source with `require`. */
export const REQUIRE_SOURCE = ['--require', sourcePath('test/support/require-source.cjs')];

/** Runs the ES module at `url` in a thread, in which it can import the source. */
export function sourceThread(url, workerData) {
  const execArgv = ['--import', new URL('load-source.mjs', import.meta.url).href];
  return new Worker(url, { workerData, execArgv });
}
