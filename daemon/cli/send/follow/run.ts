import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { NodeDriver } from '../../../../protocol/client/http/node-driver.js';
import { Link } from '../../../../protocol/client/link.js';
import { systemClock } from '../../../../protocol/model/clock.js';
import { printable } from '../../../../protocol/model/printable.js';
import { openFileLimit } from '../../../telemetry/process-metrics.js';
import type { Connection } from '../../connection.js';
import { print } from '../../print.js';
import type { LogReading } from '../reading.js';
import { Follower } from './follower.js';
import { absolutePattern } from './listing.js';
import { Notices } from './notices.js';
import { StateFile } from './state-file.js';

/** After a signal, a request that is under way gets this long. The next start finds out what became of it. */
const STOP_PATIENCE_MS = 2000;
const MAX_OPEN_FILES = 16_384;
/** Node, the connection and the state need descriptors too. */
const SPARE_DESCRIPTORS = 64;

export interface FollowCommand {
  readonly paths: readonly string[];
  readonly statePath: string;
  readonly isFromStart: boolean;
  readonly isGzip: boolean;
  readonly reading: LogReading;
  readonly connection: Connection;
}

/** Runs `meterd send --follow` until SIGINT or SIGTERM. */
export async function follow(command: FollowCommand): Promise<number> {
  const { paths, statePath, isFromStart, isGzip, reading, connection } = command;
  const link = new Link(connection, connection.tls, systemClock, NodeDriver);
  const { query, format, wrapper } = reading;
  const route = { link, url: connection.url, query, format, isGzip };
  const options = { patterns: paths.map(absolutePattern), isFromStart, wrapper, maxOpenFiles: maxOpenFiles(), route };
  const notices = new Notices((text) => process.stderr.write(`meterd: ${printable(text)}\n`));
  const follower = new Follower(options, new StateFile(statePath), notices, () => systemClock.nowMs());

  const stopping = new AbortController();
  const { signal } = stopping;
  const stop = (): void => {
    process.off('SIGINT', stop).off('SIGTERM', stop);
    stopping.abort();
    setTimeout(() => link.close(), STOP_PATIENCE_MS);
  };
  process.on('SIGINT', stop).on('SIGTERM', stop);
  const count = await follower.start();
  notices.say(`following ${count} ${count === 1 ? 'file' : 'files'}`);
  while (!signal.aborted) {
    const pauseMs = await follower.step();
    await (pauseMs > 0 ? sleep(Math.ceil(pauseMs), undefined, { signal }).catch(() => {}) : nextTurn());
  }
  follower.save();
  notices.endMinute();
  print(`${notices.accepted} accepted, ${notices.refused} refused${format ? `, ${notices.skipped} skipped` : ''}`);
  return 0;
}

function maxOpenFiles(): number {
  return Math.max(1, Math.min(openFileLimit() - SPARE_DESCRIPTORS, MAX_OPEN_FILES));
}
