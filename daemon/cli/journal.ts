import { statSync } from 'node:fs';
import { join } from 'node:path';
import { RECORD_NAMES } from '../../protocol/journal/records.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import { MeterdError } from '../../protocol/model/error.js';
import { loadLibc } from '../../workers/net/libc.js';
import { SettingsCommandLine } from '../config/flags.js';
import { resolveSettings } from '../config/settings.js';
import { usageError } from '../config/usage-error.js';
import { realDisk } from '../journal/disk.js';
import { lockDataDir, lockThroughLibc, type TryLock } from '../journal/lock.js';
import { repair } from '../journal/repair.js';
import { readNewestSegment, type Segment } from '../journal/segments.js';
import { print } from './print.js';

const MAX_LISTED_RANGES = 100;

const DESCRIPTION = `Reads or mends the data directory of a daemon that is stopped.

  inspect   Say what the journal holds, and where it is damaged. Changes nothing.
            Exits with 1 on damage.
  repair    Replace a damaged journal with all that can be read of it, and keep a copy of the
            damaged file. A sound journal is left alone.

Without DIR the directory is found as the daemon finds it: from --data.dir, METERD_DATA_DIR or
--config.file.`;

export async function run(args: string[]): Promise<number> {
  const command = new SettingsCommandLine('meterd journal')
    .usage('inspect|repair [DIR] [options]')
    .description(DESCRIPTION)
    .argument('[ARG...]');
  const flags = command.read(args);
  const [action, ...folders] = command.args;
  if (action !== 'inspect' && action !== 'repair') throw usageError(`usage: meterd journal ${command.usage()}`);
  if (folders.length + Number('data.dir' in flags) > 1) throw usageError('name one data directory');
  const { settings } = resolveSettings([
    ...command.given,
    ...folders.map((text) => ({ name: 'data.dir', text, where: 'DIR' })),
  ]);
  const path = settings['data.dir'];
  if (path === '') throw usageError('--data.dir is empty, so there is no journal');
  lockDataDir(path, settings.native ? nativeLock() : undefined);
  // When root repairs, new files get the directory's owner, so that the daemon's user can still open them.
  const disk = realDisk(path, process.getuid?.() === 0 ? statSync(path) : undefined);
  const segment = await readNewestSegment(disk);
  if (!segment) throw new MeterdError('no_journal', `${path} holds no journal: name the daemon's --data.dir`);

  print(`file       ${join(path, segment.name)}`, ...contentsOf(segment), '');
  if (segment.damage.length === 0) {
    print(action === 'repair' ? 'The journal is sound. Nothing was changed.' : 'The journal is sound.');
    return 0;
  }
  print(...lossesOf(segment), '');
  if (action === 'inspect') {
    print(`The journal is damaged. To save what is left, run: meterd journal repair --data.dir=${path}`);
    return 1;
  }
  const copies = await repair(disk, segment.snapshot);
  print(...copies.map((name) => `Kept ${join(path, name)}`), 'The journal is repaired.');
  return 0;
}

function nativeLock(): TryLock | undefined {
  try {
    return lockThroughLibc(loadLibc());
  } catch {
    return undefined;
  }
}

function contentsOf({ snapshot, version, source, frames, wasClosed, tornBytes }: Segment): string[] {
  const kinds = new Map<string, number>();
  let series = 0;
  for (const { shape } of snapshot.series()) {
    kinds.set(shape.kind, (kinds.get(shape.kind) ?? 0) + 1);
    series++;
  }
  const byKind = [...kinds].map(([kind, count]) => `${kind} ${count}`).sort();
  return [
    `format     ${version || 'unknown'}`,
    `bytes      ${source.sizeBytes}`,
    `frames     ${frames}`,
    `series     ${series}${series > 0 ? ` (${byKind.join(', ')})` : ''}`,
    `producers  ${snapshot.producers.size}`,
    ...recordsOf(snapshot),
    `last stop  ${wasClosed ? 'clean' : 'not recorded'}`,
    ...(tornBytes > 0 ? [`torn tail  ${tornBytes} bytes that a crash cut short; a start leaves them out`] : []),
  ];
}

function recordsOf(snapshot: Snapshot): string[] {
  const counts = snapshot.recordTypes.map((type) => {
    // One set holds too few keys for the largest journals.
    const sets = Array.from({ length: 256 }, () => new Set<string>());
    snapshot.readRecords(type, ({ keyText, isRemoval }) => {
      sets[keyText.charCodeAt(0) || 0][isRemoval ? 'delete' : 'add'](keyText);
    });
    return `${RECORD_NAMES[type]} ${sets.reduce((sum, { size }) => sum + size, 0)}`;
  });
  return counts.length > 0 ? [`records    ${counts.join(', ')}`] : [];
}

function lossesOf({ damage, snapshot, frames }: Segment): string[] {
  const ranges = damage.slice(0, MAX_LISTED_RANGES).map(({ offset, bytes, cause }) => {
    return `Damaged at offset ${offset}${bytes > 0 ? `, up to ${offset + bytes}` : ''}: ${cause}.`;
  });
  if (damage.length > ranges.length) ranges.push(`Damaged in ${damage.length - ranges.length} more places.`);
  if (frames === 0) return [...ranges, 'Nothing can be read: every series and producer is lost.'];
  if (damage.every(({ offset }) => offset === 0)) return [...ranges, 'Every frame can be read, so nothing is lost.'];
  return [
    ...ranges,
    `Lost: ${snapshot.lostSeries} series and ${snapshot.orphanProducers.size} producers, and any that only the damaged bytes knew of.`,
    'Totals may be lower than they were, and a removed series may be back.',
    "A producer's sequence may have gone back, so a batch that it sends again may count twice.",
    ...(snapshot.recordTypes.length > 0
      ? ["An OTLP stream's last point may have gone back, so its growth since may count twice."]
      : []),
  ];
}
