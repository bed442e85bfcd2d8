import { chmodSync, lstatSync, rmSync } from 'node:fs';
import { isIPv4 } from 'node:net';
import { codeOf } from '../../protocol/model/error.js';
import type { SocketKind } from '../../protocol/model/transports.js';
import { BACKLOG } from '../../workers/net/handles.js';
import { type Libc, Linux } from '../../workers/net/libc.js';
import {
  decodeInet,
  encodeInet,
  encodeUnix,
  type InetAddress,
  MAX_INET_ADDRESS_BYTES,
} from '../../workers/net/socket-address.js';

/** Makes sockets with the system's own calls. */
export class NativeSockets {
  constructor(private readonly libc: Libc) {}

  /**
   * Binds `count` sockets to one address, over which the kernel spreads senders. The first is bound exclusively and
   * shares only afterwards; else a second daemon could bind too, and silently take half of the traffic.
   */
  bind(kind: SocketKind, endpoint: InetAddress, count: number): number[] {
    const { libc } = this;
    const isV4 = isIPv4(endpoint.host);
    const fds: number[] = [];
    let address = encodeInet(endpoint);
    try {
      while (fds.length < count) {
        const fd = this.socket(isV4 ? Linux.AF_INET : Linux.AF_INET6, kind);
        const isFirst = fds.push(fd) === 1;
        if (!isV4) this.set(fd, Linux.IPPROTO_IPV6, Linux.IPV6_V6ONLY, 0);
        if (kind === 'stream') this.set(fd, Linux.SOL_SOCKET, Linux.SO_REUSEADDR, 1);
        if (!isFirst) this.set(fd, Linux.SOL_SOCKET, Linux.SO_REUSEPORT, 1);
        libc.check(libc.bind(fd, address, address.length), 'bind');
        if (isFirst && count > 1) this.set(fd, Linux.SOL_SOCKET, Linux.SO_REUSEPORT, 1);
        if (isFirst) address = encodeInet({ ...endpoint, port: this.endpointOf(fd)!.port });
        if (kind === 'stream') libc.check(libc.listen(fd, BACKLOG), 'listen');
      }
      return fds;
    } catch (error) {
      for (const fd of fds) libc.close(fd);
      throw error;
    }
  }

  /** A socket file that nobody listens on is replaced. */
  bindUnix(path: string, mode: number, kind: SocketKind = 'datagram'): number {
    const { libc } = this;
    const address = encodeUnix(path);
    const isFile = !path.startsWith('@');
    const found = isFile && lstatSync(path, { throwIfNoEntry: false });
    if (found && !found.isSocket()) throw new Error('a file that is no socket is in the way');
    if (found && this.isAbandoned(address, kind)) rmSync(path);
    const fd = this.socket(Linux.AF_UNIX, kind);
    libc.check(libc.bind(fd, address, address.length), 'bind');
    if (isFile) chmodSync(path, mode);
    if (kind === 'stream') libc.check(libc.listen(fd, BACKLOG), 'listen');
    return fd;
  }

  sendUnix(path: string, message: string): void {
    const { libc } = this;
    const [address, data] = [encodeUnix(path), Buffer.from(message)];
    const fd = this.socket(Linux.AF_UNIX, 'datagram');
    try {
      libc.check(libc.sendto(fd, data, data.length, 0, address, address.length), 'sendto');
    } finally {
      libc.close(fd);
    }
  }

  /** Returns the address that the socket is bound to, or nothing for a Unix socket. */
  endpointOf(fd: number): InetAddress | undefined {
    const address = Buffer.alloc(MAX_INET_ADDRESS_BYTES);
    this.libc.check(this.libc.getsockname(fd, address, Uint32Array.of(address.length)), 'getsockname');
    return decodeInet(address);
  }

  /** The share of the socket's read buffer that waiting datagrams take; 0 if the kernel does not tell. */
  fullness(fd: number): number {
    const info = new Uint32Array(2);
    const result = this.libc.getsockopt(fd, Linux.SOL_SOCKET, Linux.SO_MEMINFO, info, Uint32Array.of(info.byteLength));
    const [usedBytes, bufferBytes] = info;
    return result < 0 ? 0 : usedBytes / bufferBytes;
  }

  close(fd: number): void {
    this.libc.close(fd);
  }

  private isAbandoned(address: Buffer, kind: SocketKind): boolean {
    const { libc } = this;
    const probe = this.socket(Linux.AF_UNIX, kind);
    try {
      libc.check(libc.connect(probe, address, address.length), 'connect');
      return false;
    } catch (error) {
      return codeOf(error) === 'ECONNREFUSED';
    } finally {
      libc.close(probe);
    }
  }

  private socket(family: Linux, kind: SocketKind): number {
    const type = kind === 'stream' ? Linux.SOCK_STREAM : Linux.SOCK_DGRAM;
    return this.libc.check(this.libc.socket(family, type | Linux.SOCK_NONBLOCK | Linux.SOCK_CLOEXEC, 0), 'socket');
  }

  private set(fd: number, level: Linux, option: Linux, value: number): void {
    this.libc.check(this.libc.setsockopt(fd, level, option, Int32Array.of(value), 4), 'setsockopt');
  }
}
