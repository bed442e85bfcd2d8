import { createHash } from 'node:crypto';
import { pino } from 'pino';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import { createMemory } from '../../workers/store/layout.js';
import { INITIAL_BUFFER_BYTES } from './buffer-pool.js';
import { Coordinator } from './coordinator.js';
import type { Disk } from '../journal/disk.js';
import { Journal } from '../journal/journal.js';
import { listSegments, segmentName } from '../journal/segments.js';
import { measure } from './restore.js';

const COPY_NAME = 'damaged.tmp';
/** What the journal holds comes on top of these. */
const LIMITS = { workers: 1, maxSeries: 1, maxSeriesPerMetric: 1, maxMemoryBytes: 16 << 20 };

/**
 * Replaces a damaged journal with a checkpoint of `snapshot`, and returns the names of the copies that it keeps. The
 * copies are on disk before anything is replaced, so after a crash the directory is repaired or as it was.
 */
export async function repair(disk: Disk, snapshot: Snapshot): Promise<string[]> {
  const copies: string[] = [];
  try {
    // An older segment is there only after a crash, but may hold what the damage took.
    for (const number of await listSegments(disk)) copies.push(await keepCopy(disk, segmentName(number)));
  } catch (cause) {
    await disk.remove(COPY_NAME).catch(() => undefined);
    throw unrepaired(disk, messageOf(cause));
  }
  await writeCheckpoint(disk, snapshot);
  return copies;
}

/** The name follows from the contents, so a second try makes no second copy, and no other file's copy is lost. */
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

async function writeCheckpoint(disk: Disk, snapshot: Snapshot): Promise<void> {
  const journal = new Journal(disk);
  const coordinator = new Coordinator({
    memory: createMemory(LIMITS, measure(snapshot)),
    journal,
    log: pino({ enabled: false }),
    eventsMetric: '',
    eventsTtlMs: 0,
    statsdTtlMs: 0,
    zeroFirstMs: 0,
    maxProducers: 0,
    intervalMs: () => Infinity,
    lingerMs: () => 0,
    maxBufferBytes: () => INITIAL_BUFFER_BYTES,
    // Only `open` runs, and it rejects by itself.
    onFatal: () => undefined,
  });
  await coordinator.open(snapshot);
  await journal.close();
  if (journal.checkpoints === 0) throw unrepaired(disk, coordinator.committer!.lastFailure);
}

function unrepaired(disk: Disk, cause: string): MeterdError {
  return new MeterdError('repair_failed', `cannot write to ${disk.path}: ${cause}; the journal is as it was`);
}
