import { fstat } from 'node:fs';
import { waitFor } from '../../protocol/model/clock.js';
import type { Libc } from '../../workers/net/libc.js';

/** How long the end waits for the last log lines and for the disk. Neither may keep the process alive. */
const PATIENCE_MS = 2000;

/** Node has `execve` from version 22.15 on. */
type ProcessWithExecve = typeof process & { execve?(file: string, args: string[]): never };

/**
 * Ends the daemon's process, even if a thread is stuck in the disk. `process.exit` alone would wait for that thread for
 * ever, and a daemon that neither works nor ends is not restarted.
 */
export async function exitDaemon(status: number, libc: Libc | undefined): Promise<never> {
  // `process.exit` looks at these descriptors on the main thread. Trying that in the background shows if it would hang.
  for (const fd of [1, 2]) fstat(fd, () => {});
  await waitFor(() => process.stderr.writableLength === 0 && !isUsingDisk(), PATIENCE_MS);
  if (isUsingDisk()) exitAtOnce(status, libc);
  process.exit(status);
}

function isUsingDisk(): boolean {
  return process.getActiveResourcesInfo().some((name) => /^(FSReq|CloseReq|FileHandleCloseReq)/.test(name));
}

/** Has the kernel end every thread. Without native calls, only replacing the program can also set the status. */
function exitAtOnce(status: number, libc: Libc | undefined): void {
  libc?._exit(status);
  try {
    (process as ProcessWithExecve).execve?.('/bin/sh', ['sh', '-c', `exit ${status}`]);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}
