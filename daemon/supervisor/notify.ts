import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Logger } from 'pino';
import { messageOf } from '../../protocol/model/error.js';

/** `path` is a file or, with a leading `@`, an abstract name. It throws if the datagram was not sent. */
export type DatagramSender = (path: string, message: string) => void;

const FEEDS_PER_WATCHDOG_PERIOD = 4;
const MAX_TIMER_MS = 2 ** 31 - 1;
const HELPER_TIMEOUT_MS = 5000;
const MAX_STATUS_CHARS = 512;
/** Beyond this many unsent messages, those that will be repeated anyway are dropped. */
const MAX_QUEUED = 4;

/**
 * Tells the service manager how the daemon is doing: see sd_notify(3). Messages leave in the order of the calls,
 * no promise rejects, and without a service manager nothing happens.
 */
export class Notifier {
  private last: Promise<void> = Promise.resolve();
  private queued = 0;
  private isFailing = false;

  /** Node has no Unix datagram sockets, so without `sendDatagram` each message runs `systemd-notify`. */
  constructor(
    private readonly log: Logger,
    private readonly sendDatagram?: DatagramSender,
    private readonly env: NodeJS.ProcessEnv = process.env,
  ) {}

  ready(status: string): Promise<void> {
    return this.send('READY=1', statusField(status));
  }

  reloading(): Promise<void> {
    return this.send('RELOADING=1', `MONOTONIC_USEC=${process.hrtime.bigint() / 1000n}`);
  }

  /**
   * Ends a reload. The protocol cannot say that one failed, so the outcome goes to a file for the unit's
   * `ExecReload=`. That command cannot check the config itself: it is not shown the service's credentials.
   */
  async reloaded(outcome: 'success' | 'failure', status: string): Promise<void> {
    await this.ready(status);
    const folder = this.env.NOTIFY_SOCKET && this.env.RUNTIME_DIRECTORY?.split(':')[0];
    if (!folder) return;
    await writeFile(join(folder, 'reload'), `${outcome}\n`).catch((error) => {
      this.log.warn({ cause: messageOf(error) }, 'cannot tell the service manager how the reload ended');
    });
  }

  stopping(): Promise<void> {
    return this.send('STOPPING=1', statusField('Stopping'));
  }

  status(text: string): Promise<void> {
    return this.queued < MAX_QUEUED ? this.send(statusField(text)) : this.last;
  }

  /** Feeds the watchdog, if there is one, whenever `isAlive` says so. The timer does not keep the process running. */
  watch(isAlive: () => boolean): void {
    const { NOTIFY_SOCKET: path, WATCHDOG_USEC: periodUs, WATCHDOG_PID: pid } = this.env;
    const periodMs = Number(periodUs) / 1000;
    if (!path || !(periodMs > 0) || (pid && pid !== String(process.pid))) return;
    const feed = (): void => {
      if (this.queued < MAX_QUEUED && isAlive()) void this.send('WATCHDOG=1');
    };
    setInterval(feed, Math.min(periodMs / FEEDS_PER_WATCHDOG_PERIOD, MAX_TIMER_MS)).unref();
  }

  private send(...fields: string[]): Promise<void> {
    const path = this.env.NOTIFY_SOCKET;
    if (!path) return this.last;
    this.queued++;
    this.last = this.last.then(async () => {
      try {
        if (this.sendDatagram) this.sendDatagram(path, fields.join('\n'));
        else await this.runHelper(fields);
        this.isFailing = false;
      } catch (error) {
        if (!this.isFailing) this.log.warn(`cannot notify the service manager at ${path}: ${messageOf(error).trim()}`);
        this.isFailing = true;
      }
      this.queued--;
    });
    return this.last;
  }

  private async runHelper(fields: string[]): Promise<void> {
    // It must wait for its message to be read: systemd cannot tell whose it was once the sender has gone.
    await promisify(execFile)('systemd-notify', fields, { env: this.env, timeout: HELPER_TIMEOUT_MS });
  }
}

/** A line break would start another field. */
function statusField(text: string): string {
  const start = text.slice(0, MAX_STATUS_CHARS).toWellFormed();
  return `STATUS=${start.replace(/\p{Cc}/gu, ' ')}`;
}
