// Fits the limits on connections to the process' limit on open files. Every connection takes a descriptor, and with
// none left no port can accept, the journal cannot start a segment, and a worker cannot be replaced.
import { readdirSync } from 'node:fs';
import type { Logger } from 'pino';
import { MeterdError } from '../../protocol/model/error.js';
import { TRANSPORTS } from '../../protocol/model/transports.js';
import type { ConnectionLimits } from '../../workers/net/connections.js';
import type { Settings } from '../config/settings.js';
import { openFileLimit } from '../telemetry/process-metrics.js';
import type { Listeners } from './listeners.js';

/** These are kept for the journal, remote write, name look-ups, reloads and the loading of code. */
const KEPT_FOR_DAEMON = 64;
/** These are kept for a worker's event loop, its copies of the sockets, its relay, and a connection that it accepts. */
const KEPT_FOR_WORKER = 12;
/** When descriptors are short, the web port gets this share of them, and the connections being refused as much. */
const SMALL_SHARE = 1 / 8;
/** Below this many descriptors for connections, the daemon does not start. */
const LEAST_ROOM = 16;
const MAX_REFUSING = 64;
const ADVICE = 'raise it with "ulimit -n" or LimitNOFILE=';

export interface ConnectionPlan {
  /** These hold for each listener that the workers serve. */
  readonly ingest: ConnectionLimits;
  readonly web: ConnectionLimits;
}

/** Call this after the listeners are open and before the workers start. It warns if it has to lower a limit. */
export function planConnections(settings: Settings, listeners: Listeners, log: Logger): ConnectionPlan {
  const { workers, 'limits.max-connections': wanted } = settings;
  const openFiles = openFileLimit();
  const kept = countOpenFiles() + KEPT_FOR_DAEMON + workers * (KEPT_FOR_WORKER + listeners.logs.length);
  const room = openFiles - kept;
  if (room < LEAST_ROOM) {
    const need = `with --workers=${workers} the daemon needs ${kept + LEAST_ROOM}`;
    throw new MeterdError('cannot_listen', `the limit on open files is ${openFiles}, and ${need}; ${ADVICE}`);
  }

  // Each worker refuses connections to the ingestion port, and the main thread those to the web port.
  const threads = workers + 1;
  const refusing = Math.min(MAX_REFUSING, Math.floor((room * SMALL_SHARE) / threads));
  const forOpen = room - threads * refusing;
  const streams = TRANSPORTS.filter(({ name, kind }) => kind === 'stream' && listeners.allOf(name).length > 0).length;
  const web = Math.min(wanted, Math.max(Math.floor(room * SMALL_SHARE), forOpen - streams * wanted));
  const ingest = streams === 0 ? wanted : Math.min(wanted, Math.floor((forOpen - web) / streams));
  if (Math.min(ingest, web) < wanted) {
    const needed = kept + (streams + 1) * wanted + threads * MAX_REFUSING;
    const message = `the limit on open files allows fewer connections than --limits.max-connections; ${ADVICE}`;
    log.warn({ openFiles, needed, ingestConnections: ingest, webConnections: web }, message);
  }
  return { ingest: { open: ingest, refusing }, web: { open: web, refusing } };
}

/** This includes the descriptors that the process inherited. It is 0 on a system that does not list them. */
function countOpenFiles(): number {
  try {
    return readdirSync(process.platform === 'linux' ? '/proc/self/fd' : '/dev/fd').length;
  } catch {
    return 0;
  }
}
