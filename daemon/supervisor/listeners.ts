import { lookup } from 'node:dns/promises';
import { rmSync } from 'node:fs';
import { isIP } from 'node:net';
import { codeOf, messageOf, MeterdError } from '../../protocol/model/error.js';
import { type TransportName, TRANSPORTS } from '../../protocol/model/transports.js';
import type { WorkerTask } from '../../workers/messages/task.js';
import { bindHandle, type Bound, type Handle, openHandle } from '../../workers/net/handles.js';
import { formatEndpoint, type InetAddress } from '../../workers/net/socket-address.js';
import { type Address, formatAddress } from '../config/address.js';
import type { Settings } from '../config/settings.js';
import { activatedSockets } from './activation.js';
import type { NativeSockets } from './native-sockets.js';

/** A read buffer that is fuller than this share means that its worker is falling behind. */
const BACKLOG_FULLNESS = 0.2;

const WEB = { name: 'web', kind: 'stream', family: 'inet', setting: 'web.listen-address' } as const;
/** All that the daemon listens on. Socket files come last, so that a port that is in use leaves none behind. */
const PORTS = [...TRANSPORTS, WEB].sort((a, b) => Number(a.family === 'unix') - Number(b.family === 'unix'));
type Port = (typeof PORTS)[number];

export interface Listener {
  readonly sockets: readonly Bound[];
  /** The address that was bound: `host:port`, or a path. */
  readonly address: string;
  readonly port?: number;
}

/** A log comes over UDP and TCP, and is counted in the daemon's own metrics under those transports. */
const LOG_TRANSPORTS = TRANSPORTS.filter((transport) => transport.name === 'udp' || transport.name === 'tcp');

interface LogListener extends Listener {
  readonly transport: TransportName;
  readonly format: string;
}

const CAUSES: Record<string, string> = {
  EADDRINUSE: 'the address is in use by another program',
  EADDRNOTAVAIL: 'this machine has no such address',
  EACCES: 'permission is denied',
  ENOENT: 'its folder does not exist',
  ENOTFOUND: 'the host is unknown',
};

/** The listening sockets. The main thread owns them, so traffic waits in the kernel while a worker restarts. */
export class Listeners {
  readonly of: Partial<Record<Port['name'], Listener>> = {};
  readonly logs: LogListener[] = [];
  private readonly socketFiles: string[] = [];
  private isStopping = false;

  /** Without `native`, each listener has one socket, and one worker reads UDP. */
  constructor(
    private readonly settings: Settings,
    private readonly native: NativeSockets | undefined,
  ) {}

  /** `logFormats` are those for which the service manager may pass sockets. */
  async open(logFormats: readonly string[]): Promise<void> {
    const logNames = logFormats.flatMap((format) => LOG_TRANSPORTS.map(({ name }) => logSocketName(format, name)));
    const activated = activatedSockets([...PORTS.map(({ name }) => name), ...logNames]);
    for (const format of logFormats) await this.openLog(format, activated);
    for (const port of PORTS) {
      const fds = activated[port.name];
      const listener = port.family === 'unix' ? this.openUnix(port, fds) : await this.openInet(port, fds);
      if (listener) this.of[port.name] = listener;
    }
  }

  /** The listeners of a transport, with those for logs. */
  allOf(transport: TransportName): (Listener & { readonly format?: string })[] {
    const main = this.of[transport];
    return [...(main ? [main] : []), ...this.logs.filter((log) => log.transport === transport)];
  }

  get udpSockets(): Bound[] {
    return this.allOf('udp').flatMap(({ sockets }) => sockets);
  }

  /** A datagram socket has one reader, which keeps each sender's order. Workers share streams if there are too few. */
  socketsOf(worker: number): WorkerTask['sockets'] {
    const { workers } = this.settings;
    return TRANSPORTS.flatMap((transport) =>
      this.allOf(transport.name).flatMap(({ sockets, format }) => {
        const isShared = transport.kind === 'stream' && sockets.length < workers;
        // A lone UDP socket goes to the first worker, so the Unix socket goes to the last.
        const first = transport.family === 'unix' ? workers - 1 : 0;
        return sockets
          .filter((_, i) => isShared || (first + i) % workers === worker)
          .map(({ fd }) => ({ transport, fd, format }));
      }),
    );
  }

  /** Lets the kernel refuse new connections once the workers have closed their duplicates too. */
  closeStreams(): void {
    const streams = TRANSPORTS.flatMap(({ name, kind }) => (kind === 'stream' ? this.allOf(name) : []));
    for (const socket of streams.flatMap(({ sockets }) => sockets)) {
      if (this.native) this.native.close(socket.fd);
      else (socket as Handle).close();
    }
  }

  /** Whether datagrams pile up at a UDP socket. Only the tuned path can tell. */
  hasBacklog(): boolean {
    const { native } = this;
    if (!native || this.isStopping) return false;
    return this.udpSockets.some(({ fd }) => native.fullness(fd) > BACKLOG_FULLNESS);
  }

  /** Removes the socket files, and makes `hasBacklog` false: soon nobody reads the UDP sockets to clear a backlog. */
  beginStop(): void {
    this.isStopping = true;
    for (const path of this.socketFiles) rmSync(path, { force: true });
  }

  /** `fds` are the sockets that the service manager passed, if it did. */
  private async openInet(port: Port & { family: 'inet' }, fds: number[] | undefined): Promise<Listener | undefined> {
    if (fds) return this.describe(fds.map((fd) => (this.native ? { fd } : openHandle(port.kind, fd))));
    const address = this.settings[port.setting];
    return address ? this.bind(port, address).catch(refuse(port.setting, formatAddress(address))) : undefined;
  }

  /** Sockets that were passed for a format take the place of all its addresses, as they do for any other port. */
  private async openLog(format: string, activated: Partial<Record<string, number[]>>): Promise<void> {
    const add = (transport: TransportName, listener: Listener): unknown =>
      this.logs.push({ ...listener, transport, format });
    for (const transport of LOG_TRANSPORTS) {
      const fds = activated[logSocketName(format, transport.name)];
      if (fds) add(transport.name, (await this.openInet(transport, fds))!);
    }
    if (this.logs.some((log) => log.format === format)) return;
    for (const { address } of this.settings['logs.listen'].filter((wanted) => wanted.format === format)) {
      let { port } = address;
      for (const transport of LOG_TRANSPORTS) {
        const listener = await this.bind(transport, { ...address, port }).catch(
          refuse('logs.listen', formatAddress(address)),
        );
        add(transport.name, listener);
        // Where the kernel has chosen the port, both transports get the same one.
        port = listener.port ?? port;
      }
    }
  }

  private openUnix({ kind, setting }: Port & { family: 'unix' }, passed: number[] | undefined): Listener | undefined {
    const path = this.settings[setting];
    if (!passed && path === '') return undefined;
    try {
      if (!this.native) throw new Error('Unix sockets need the tuned path');
      const fds = passed ?? [this.native.bindUnix(path, this.settings['statsd.unixsocket-mode'], kind)];
      if (!passed && !path.startsWith('@')) this.socketFiles.push(path);
      return { sockets: fds.map((fd) => ({ fd })), address: path || 'passed by the service manager' };
    } catch (error) {
      return refuse(setting, path)(error);
    }
  }

  private async bind({ name, kind }: Port, { host, port }: Address): Promise<Listener> {
    const count = name === 'web' ? 1 : this.settings.workers;
    const at = (ip: string): Listener => {
      const endpoint = { host: ip, port };
      return this.describe(
        this.native?.bind(kind, endpoint, count).map((fd) => ({ fd })) ?? [bindHandle(kind, endpoint)],
      );
    };
    if (host !== '') return at(await resolveHost(host));
    try {
      return at('::');
    } catch (error) {
      if (!['EAFNOSUPPORT', 'EADDRNOTAVAIL', 'EPROTONOSUPPORT'].includes(codeOf(error) ?? '')) throw error;
      return at('0.0.0.0');
    }
  }

  private describe(sockets: Bound[]): Listener {
    const endpoint = this.native ? this.native.endpointOf(sockets[0].fd) : endpointOfHandle(sockets[0] as Handle);
    return {
      sockets,
      address: endpoint ? formatEndpoint(endpoint) : 'passed by the service manager',
      port: endpoint?.port,
    };
  }
}

/** The `FileDescriptorName=` of a socket unit for a log. */
function logSocketName(format: string, transport: TransportName): string {
  return `logs-${format}-${transport}`;
}

/** Prefers IPv4, as Go does: `localhost` means 127.0.0.1 to most senders. */
export async function resolveHost(host: string): Promise<string> {
  if (isIP(host)) return host;
  const found = await lookup(host, { all: true });
  return (found.find(({ family }) => family === 4) ?? found[0]).address;
}

function endpointOfHandle(handle: Handle): InetAddress | undefined {
  const out: { address?: string; port?: number } = {};
  handle.getsockname(out);
  return out.address ? { host: out.address, port: out.port ?? 0 } : undefined;
}

function refuse(flag: string, address: string): (cause: unknown) => never {
  return (cause) => {
    const why = CAUSES[codeOf(cause) ?? ''] ?? messageOf(cause);
    throw new MeterdError('cannot_listen', `cannot listen on ${address} (--${flag}): ${why}`, { cause });
  };
}
