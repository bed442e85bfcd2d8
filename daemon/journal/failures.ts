import { messageOf, MeterdError } from '../../protocol/model/error.js';

/** A sync has failed, so nobody knows what is on disk, and the process must end. */
export class SyncFailure extends MeterdError {
  constructor(path: string, cause: unknown) {
    super('journal_sync_failed', `syncing the journal in ${path} failed: ${messageOf(cause)}; check the disk`, {
      cause,
    });
  }
}

/** A write that meterd itself has given up. */
export class WriteRefusal extends Error {}

/**
 * Whether a write failed in a way that can be taken back. The system's errors are told by `syscall` and not by their
 * code, because Node has no name for some codes, such as a quota's.
 */
export function isWriteFailure(error: unknown): boolean {
  return error instanceof WriteRefusal || (error instanceof Error && 'syscall' in error);
}
