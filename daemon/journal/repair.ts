import { createHash } from 'node:crypto';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import { writeCheckpoint } from './checkpoint-writer.js';
import type { Disk } from './disk.js';
import { SyncFailure } from './journal.js';
import { listSegments, segmentName } from './segments.js';

const COPY_NAME = 'damaged.tmp';

/**
 * Replaces a damaged journal with a checkpoint of `snapshot`, and returns the names of the copies that it keeps. The
 * copies are on disk before anything is replaced, so after a crash the directory is repaired or as it was.
 */
export async function repair(disk: Disk, snapshot: Snapshot): Promise<string[]> {
  const copies: string[] = [];
  try {
    // An older segment is there only after a crash, but may hold what the damage took.
    for (const number of await listSegments(disk)) copies.push(await keepCopy(disk, segmentName(number)));
    await writeCheckpoint(disk, snapshot);
  } catch (cause) {
    if (cause instanceof SyncFailure) throw cause;
    await disk.remove(COPY_NAME).catch(() => undefined);
    throw new MeterdError(
      'repair_failed',
      `cannot write to ${disk.path}: ${messageOf(cause)}; the journal is as it was`,
    );
  }
  return copies;
}

/** The copy is named by a hash of its contents, so a second try makes no second copy and overwrites no other. */
async function keepCopy(disk: Disk, name: string): Promise<string> {
  const bytes = await disk.read(name);
  const copy = `${name}.damaged-${createHash('sha256').update(bytes).digest('hex').slice(0, 12)}`;
  if (!(await disk.list()).includes(copy)) {
    await disk.remove(COPY_NAME);
    const file = await disk.open(COPY_NAME);
    await file
      .write(bytes, 0)
      .then(() => file.sync())
      .finally(() => file.close());
    await disk.rename(COPY_NAME, copy);
  }
  await disk.syncFolder();
  return copy;
}
