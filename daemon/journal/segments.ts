import { join } from 'node:path';
import { FORMAT_VERSION } from '../../protocol/journal/frames.js';
import { replay, type Replay } from '../../protocol/journal/replay.js';
import { MeterdError } from '../../protocol/model/error.js';
import type { Disk, OpenSource } from './disk.js';

const SEGMENT = /^journal-(\d{12})\.log$/;

export function segmentName(number: number): string {
  return `journal-${String(number).padStart(12, '0')}.log`;
}

/** The numbers of the directory's segments, rising. */
export async function listSegments(disk: Disk): Promise<number[]> {
  const numbers = (await disk.list()).flatMap((name) => SEGMENT.exec(name)?.[1] ?? []);
  return numbers.map(Number).sort((a, b) => a - b);
}

export interface Segment extends Replay {
  readonly name: string;
  /** The snapshot reads from it, so close it only when that is no longer needed. */
  readonly source: OpenSource;
}

/** Reads the newest segment, which holds everything, and changes nothing. */
export async function readNewestSegment(disk: Disk): Promise<Segment | undefined> {
  const number = (await listSegments(disk)).at(-1);
  if (number === undefined) return undefined;
  const name = segmentName(number);
  const source = await disk.read(name);
  const segment = { ...replay(source), name, source };
  if (segment.version > FORMAT_VERSION) {
    await source.close();
    const versions = `format version ${segment.version}, and this meterd reads up to ${FORMAT_VERSION}`;
    const has = segment.damage.length > 0 ? 'has a damaged header that points to' : 'has';
    throw new MeterdError('journal_too_new', `${join(disk.path, name)} ${has} ${versions}: run a newer meterd`);
  }
  return segment;
}

/** Reads the newest segment for a daemon that will serve it, so it must be whole. */
export async function recoverSegment(disk: Disk): Promise<Segment | undefined> {
  const segment = await readNewestSegment(disk);
  if (!segment) return undefined;
  const [damage] = segment.damage;
  if (damage) {
    await segment.source.close();
    const where = `${join(disk.path, segment.name)} is damaged at offset ${damage.offset}`;
    const advice = `to save what is left, run: meterd journal repair --data.dir=${disk.path}`;
    throw new MeterdError('journal_damaged', `${where}: ${damage.cause}; ${advice}`);
  }
  return segment;
}
