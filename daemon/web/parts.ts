import type { Stats } from '../../workers/store/stats.js';
import type { Configuration } from '../config/configuration.js';
import type { BufferPool } from '../commit/buffer-pool.js';
import type { Coordinator } from '../commit/coordinator.js';
import type { Meters } from '../meters/meters.js';
import type { RemoteWriter } from '../export/remote-write/remote-writer.js';
import type { Listeners } from '../supervisor/listeners.js';
import type { Pool } from '../supervisor/pool.js';
import type { RecentRejects } from '../telemetry/recent-rejects.js';

/** The running daemon, as the web port sees it. */
export interface Parts {
  readonly configuration: () => Configuration;
  readonly path: 'tuned' | 'plain';
  readonly coordinator: Coordinator;
  readonly meters: Meters;
  readonly pool: Pool;
  readonly stats: Stats;
  readonly rejects: RecentRejects;
  readonly listeners: Listeners;
  readonly kernelDrops: () => number;
  readonly reloads: { success: number; failure: number };
  readonly remoteWritePool: BufferPool;
  remoteWriter?: RemoteWriter;
  readonly reload: () => Promise<void>;
  readonly quit: () => void;
}
