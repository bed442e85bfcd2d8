// Binds and duplicates sockets where libc cannot be called. Node's public classes read from or accept on every socket
// that they open, and cannot duplicate one, so this uses the two internal functions behind Node's cluster module.
import { fork } from 'node:child_process';
import dgram from 'node:dgram';
import net, { isIPv4 } from 'node:net';
import { getSystemErrorName } from 'node:util';
import type { SocketKind } from '../../protocol/model/transports.js';
import type { InetAddress } from './socket-address.js';

/** How many connections may wait in the kernel to be accepted. */
export const BACKLOG = 4096;

/** What `Server.listen` takes for a socket that is already bound. */
export interface Bound {
  readonly fd: number;
}

/** A socket that nothing reads from yet. `listen` and `bind` take one. */
export interface Handle extends Bound {
  getsockname(out: { address?: string; port?: number }): number;
  close(): void;
}

type CreateHandle = (host: string | null, port: number | null, family: unknown, fd?: number) => Handle | number;

function create(kind: SocketKind, endpoint: InetAddress | undefined, fd?: number): Handle {
  const isV4 = endpoint === undefined || isIPv4(endpoint.host);
  const [createHandle, family] =
    kind === 'stream'
      ? [(net as unknown as Record<string, CreateHandle>)._createServerHandle, isV4 ? 4 : 6]
      : [(dgram as unknown as Record<string, CreateHandle>)._createSocketHandle, isV4 ? 'udp4' : 'udp6'];
  // These internal functions would print a deprecation warning.
  const { noDeprecation } = process;
  process.noDeprecation = true;
  const handle = createHandle(endpoint?.host ?? null, endpoint?.port ?? null, family, fd);
  process.noDeprecation = noDeprecation;
  // A stream's failure to bind shows only at its next call.
  const status = typeof handle === 'number' ? handle : handle.getsockname({});
  if (status === 0) return handle as Handle;
  if (typeof handle !== 'number') handle.close();
  throw Object.assign(new Error(`bind ${getSystemErrorName(status)}`), { code: getSystemErrorName(status) });
}

export function bindHandle(kind: SocketKind, endpoint: InetAddress): Handle {
  return create(kind, endpoint);
}

export function openHandle(kind: SocketKind, fd: number): Handle {
  return create(kind, undefined, fd);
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
