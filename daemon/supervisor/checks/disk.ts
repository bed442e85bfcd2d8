import type { StatsFs } from 'node:fs';
import { statfs } from 'node:fs/promises';
import { atMost, systemClock } from '../../../protocol/model/clock.js';
import { formatSize } from '../../../protocol/model/units.js';
import type { HealthCheck } from '../../telemetry/health.js';

/** Other programs may be filling the disk. It is nearly full when less than both of these is free. */
const LOW_SHARE = 0.05;
const LOW_BYTES = 1024 ** 3;
/** A disk that takes longer is judged by its last answer. */
const PATIENCE_MS = 250;

/** Reports a data directory with little room. `neededBytes` is how much more the journal will take by itself. */
export function diskCheck(path: string, neededBytes: () => number): HealthCheck {
  let latest: StatsFs | undefined;
  // There is one question at a time, because each that hangs takes a thread that the journal needs too.
  let asking: Promise<void> | undefined;
  const ask = async (): Promise<void> => {
    // A directory that cannot be read makes the journal fail, which has its own check.
    latest = await statfs(path).catch(() => undefined);
    asking = undefined;
  };
  return async () => {
    await atMost(systemClock, PATIENCE_MS, (asking ??= ask()));
    // Some file systems give no size.
    if (!latest || latest.blocks === 0) return [];
    const [freeBytes, sizeBytes] = [latest.bavail * latest.bsize, latest.blocks * latest.bsize];
    const wantedBytes = Math.max(neededBytes(), Math.min(LOW_SHARE * sizeBytes, LOW_BYTES));
    if (freeBytes >= wantedBytes) return [];
    const message =
      `The disk of --data.dir has ${formatSize(freeBytes)} free, and on a full disk batches get 503. ` +
      `Make that ${formatSize(wantedBytes)} or more, or move the directory.`;
    return [{ code: 'disk_near_full', message }];
  };
}
