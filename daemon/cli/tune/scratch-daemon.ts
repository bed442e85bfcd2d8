import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { HttpClient } from '../../../protocol/client/http/http-client.js';
import { MeterdError, messageOf } from '../../../protocol/model/error.js';

const START_TIMEOUT_MS = 60_000;
const SCRAPE_TIMEOUT_MS = 60_000;
const MAX_SCRAPE_BYTES = 256 * 1024 * 1024;
const KEPT_LOG_LENGTH = 2000;
/** These variables are not passed on, so that the scratch daemon never takes a real one's settings or sockets. */
const FOREIGN_VARIABLE = /^(METERD_|LISTEN_|WATCHDOG_|NOTIFY_SOCKET$|(STATE|CREDENTIALS)_DIRECTORY$)/;

export interface DaemonTotals {
  readonly cpuSeconds: number;
  readonly events: number;
}

/** Runs a daemon on loopback with a temporary journal. Both are removed when this process exits. */
export class ScratchDaemon {
  private log = '';
  private readonly exited: Promise<unknown>;
  private readonly remove = (): void => {
    this.child.kill('SIGKILL');
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  };

  private constructor(
    readonly url: string,
    private readonly webUrl: string,
    private readonly folder: string,
    readonly child: ChildProcess,
  ) {
    this.exited = new Promise((resolve) => child.on('close', resolve).on('error', resolve));
    process.on('exit', this.remove);
  }

  static async start(parentFolder: string, flags: readonly string[]): Promise<ScratchDaemon> {
    const [http, web] = await freeAddresses(2);
    let folder: string;
    try {
      folder = mkdtempSync(join(parentFolder, 'meterd-tune-'));
    } catch (cause) {
      throw new MeterdError('usage', `--scratch-dir: ${messageOf(cause)}`, { cause });
    }
    const args = [
      join(__dirname, '../main.js'),
      ...['--statsd.listen-udp=', '--statsd.listen-tcp=', `--http.listen-address=${http}`],
      ...[`--web.listen-address=${web}`, `--data.dir=${folder}`, ...flags],
    ];
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !FOREIGN_VARIABLE.test(name)));
    const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
    const daemon = new ScratchDaemon(`http://${http}`, `http://${web}`, folder, child);
    if (await daemon.becomesReady()) return daemon;
    await daemon.stop();
    throw new MeterdError('tune', `the scratch daemon did not start: ${daemon.log.trim()}`);
  }

  async read(): Promise<DaemonTotals> {
    const client = new HttpClient(this.webUrl, () => ({}), MAX_SCRAPE_BYTES);
    const { body, error } = await client.exchange({ method: 'GET', path: '/metrics', headers: {} }, SCRAPE_TIMEOUT_MS);
    client.close();
    if (error) throw new MeterdError('tune', `the scratch daemon is gone: ${this.log.trim()}`, { cause: error });
    const text = body.toString();
    const total = (samples: RegExp): number => [...text.matchAll(samples)].reduce((sum, match) => sum + +match[1], 0);
    return {
      cpuSeconds: total(/^process_cpu_seconds_total (.+)$/gm),
      events: total(/^api_events_total\{.*\} (.+)$/gm),
    };
  }

  async stop(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.exited;
    process.off('exit', this.remove);
    this.remove();
  }

  private becomesReady(): Promise<boolean> {
    return new Promise((resolve) => {
      setTimeout(resolve, START_TIMEOUT_MS, false).unref();
      void this.exited.then(() => resolve(false));
      this.child.stderr!.setEncoding('utf8').on('data', (text: string) => {
        if ((this.log + text).includes('meterd is ready')) resolve(true);
        this.log = (this.log + text).slice(-KEPT_LOG_LENGTH);
      });
    });
  }
}

async function freeAddresses(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const addresses = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses;
}
