import { createHash } from 'node:crypto';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import { type SegmentSource, SegmentWindow } from '../../protocol/journal/window.js';
import { messageOf, MeterdError } from '../../protocol/model/error.js';
import { writeCheckpoint } from './checkpoint-writer.js';
import type { Disk } from './disk.js';
import { SyncFailure } from './failures.js';
import { listSegments, segmentName } from './segments.js';

const COPY_NAME = 'damaged.tmp';
const PIECE_BYTES = 1024 * 1024;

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
  const source = await disk.read(name);
  const hash = createHash('sha256');
  for (const [piece] of piecesOf(source)) hash.update(piece);
  const copy = `${name}.damaged-${hash.digest('hex').slice(0, 12)}`;
  if (!(await disk.list()).includes(copy)) {
    await disk.remove(COPY_NAME);
    const file = await disk.open(COPY_NAME);
    try {
      for (const [piece, position] of piecesOf(source)) await file.write(piece, position);
      await file.sync();
    } finally {
      await file.close();
    }
    await disk.rename(COPY_NAME, copy);
  }
  await source.close();
  await disk.syncFolder();
  return copy;
}

/** Each piece is borrowed until the next is asked for. */
function* piecesOf(source: SegmentSource): Generator<[piece: Buffer, position: number]> {
  const window = new SegmentWindow(source);
  for (let at = 0; at < source.sizeBytes; at += PIECE_BYTES) yield [window.slice(at, PIECE_BYTES), at];
}
