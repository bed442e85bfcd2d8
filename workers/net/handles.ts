// Binds and duplicates sockets where libc cannot be called. Node's public classes read from or accept on every socket
// that they open, and cannot duplicate one, so this uses the internal handles beneath them, as Node's cluster module does.
import { fork } from 'node:child_process';
import { createSocket, type Socket } from 'node:dgram';
import net, { isIPv4 } from 'node:net';
import { getSystemErrorName } from 'node:util';
import type { SocketKind } from '../../protocol/model/transports.js';
import type { InetAddress } from './socket-address.js';

/** How many connections may wait in the kernel to be accepted. */
export const BACKLOG = 4096;
const UNKNOWN_INTERNALS = `the plain path does not know the sockets of Node ${process.versions.node}; use --native`;

/** What `Server.listen` takes for a socket that is already bound. */
export interface Bound {
  readonly fd: number;
}

/** A socket that nothing reads from yet. `listen` and `bind` take one. */
export interface Handle extends Bound {
  getsockname(out: { address?: string; port?: number }): number;
  close(): void;
}

/** The calls of a datagram socket's handle that Node's own `bind` uses. Each returns 0 or an error number. */
interface DatagramHandle extends Handle {
  bind(host: string, port: number, flags: number): number;
  recvStop(): number;
}

/** Returns an error number in place of a handle if it fails. */
type CreateStreamHandle = (host: string | null, port: number | null, family: 4 | 6, fd?: number) => Handle | number;

export function bindHandle(kind: SocketKind, { host, port }: InetAddress): Handle {
  if (kind === 'stream') return streamHandle(host, port, isIPv4(host) ? 4 : 6);
  const handle = handleOf(createSocket(isIPv4(host) ? 'udp4' : 'udp6'));
  return checked(handle, handle.bind(host, port, 0));
}

export function openHandle(kind: SocketKind, fd: number): Handle {
  if (kind === 'stream') return streamHandle(null, null, 4, fd);
  // `bind` checks the descriptor's type and asks to read from it. That is undone before the event loop can read.
  const handle = handleOf(createSocket('udp4').bind({ fd, exclusive: true }));
  return checked(handle, handle.recvStop());
}

function streamHandle(...args: Parameters<CreateStreamHandle>): Handle {
  const { _createServerHandle: create } = net as unknown as Record<string, CreateStreamHandle | undefined>;
  if (!create) throw new Error(UNKNOWN_INTERNALS);
  const handle = create(...args);
  if (typeof handle === 'number') throw bindError(handle);
  // A stream's failure to bind shows only at its next call.
  return checked(handle, handle.getsockname({}));
}

/** Node keeps a datagram socket's handle in an object that the socket holds under a private symbol. */
function handleOf(socket: Socket): DatagramHandle {
  const key = Object.getOwnPropertySymbols(socket).find(({ description }) => description === 'state symbol');
  if (!key) throw new Error(UNKNOWN_INTERNALS);
  return (socket as unknown as Record<symbol, { handle: DatagramHandle }>)[key].handle;
}

/** Returns `handle` if `status` is 0. Otherwise it closes it and throws. */
function checked(handle: Handle, status: number): Handle {
  if (status === 0) return handle;
  handle.close();
  throw bindError(status);
}

function bindError(status: number): Error {
  const code = getSystemErrorName(status);
  return Object.assign(new Error(`bind ${code}`), { code });
}

/** Duplicates sockets by way of a child process, which inherits them and sends them back. */
export function duplicateHandles(sockets: readonly { kind: SocketKind; fd: number }[]): Promise<Handle[]> {
  if (sockets.length === 0) return Promise.resolve([]);
  return new Promise((resolve, reject) => {
    const kinds = sockets.map(({ kind }) => kind);
    const stdio = ['ignore', 'ignore', 'ignore', ...sockets.map(({ fd }) => fd), 'ipc'] as const;
    const child = fork(require.resolve('./handle-echo.js'), kinds, { stdio: [...stdio], execArgv: [], env: {} });
    const handles: Handle[] = [];
    child.on('message', (_, handle) => {
      if (handles.push(handle as unknown as Handle) < sockets.length) return;
      child.disconnect();
      resolve(handles);
    });
    child
      .on('error', reject)
      .on('exit', (status) => reject(new Error(`duplicating the sockets failed with ${status}`)));
  });
}
