import { createRequire } from 'node:module';
import { getSystemErrorName } from 'node:util';

/** Linux's constants, which are the same on x86-64 and on 64-bit Arm. */
export const enum Linux {
  AF_UNIX = 1,
  AF_INET = 2,
  AF_INET6 = 10,
  SOCK_STREAM = 1,
  SOCK_DGRAM = 2,
  SOCK_NONBLOCK = 0x800,
  SOCK_CLOEXEC = 0x80000,
  SOL_SOCKET = 1,
  SO_REUSEADDR = 2,
  SO_REUSEPORT = 15,
  SO_MEMINFO = 55,
  IPPROTO_IPV6 = 41,
  IPV6_V6ONLY = 26,
  MSG_DONTWAIT = 0x40,
  F_SETFL = 4,
  F_DUPFD_CLOEXEC = 1030,
  LOCK_EX = 2,
  LOCK_NB = 4,
  PR_SET_THP_DISABLE = 41,
  MADV_DONTNEED = 4,
  M_TRIM_THRESHOLD = -1,
  M_MMAP_THRESHOLD = -3,
  M_ARENA_MAX = -8,
}

/** The calls that Node does not offer. Each returns -1 on failure. */
export interface Libc {
  socket(domain: number, type: number, protocol: number): number;
  setsockopt(fd: number, level: number, name: number, value: Int32Array, bytes: number): number;
  getsockopt(fd: number, level: number, name: number, value: Uint32Array, bytes: Uint32Array): number;
  bind(fd: number, address: Uint8Array, bytes: number): number;
  connect(fd: number, address: Uint8Array, bytes: number): number;
  getsockname(fd: number, address: Uint8Array, bytes: Uint32Array): number;
  listen(fd: number, backlog: number): number;
  sendto(fd: number, data: Uint8Array, bytes: number, flags: number, address: Uint8Array, addressBytes: number): number;
  recvmmsg(fd: number, headers: Uint8Array, count: number, flags: number, timeout: null): number;
  fcntl(fd: number, command: number, argument: number): number;
  dup3(from: number, to: number, flags: number): number;
  close(fd: number): number;
  flock(fd: number, operation: number): number;
  prctl(option: number, a: number, b: number, c: number, d: number): number;
  /** Ends the process without waiting for its other threads. */
  _exit(status: number): never;
  madvise(memory: Uint8Array, bytes: number, advice: number): number;
  getpagesize(): number;
  /** Only glibc has these two. */
  mallopt?(parameter: number, value: number): number;
  malloc_trim?(keepBytes: number): number;
  addressOf(buffer: ArrayBuffer | Uint8Array): bigint;
  /** Returns `result`, or throws an error whose `code` is as Node would give it. */
  check(result: number, call: string): number;
}

/** Throws on an unsupported platform, or if the optional package koffi is missing. */
export function loadLibc(): Libc {
  if (process.platform !== 'linux' || !['x64', 'arm64'].includes(process.arch)) {
    throw new Error('the native calls need Linux on x86-64 or 64-bit Arm');
  }
  const koffi = createRequire(__filename)('koffi') as Koffi;
  const library = koffi.load(null);
  const declare = <Name extends keyof Libc>(name: Name, ...parameters: string[]): Libc[Name] =>
    library.func(name, 'int', parameters) as Libc[Name];
  const declareIfPresent: typeof declare = (...args) => {
    try {
      return declare(...args);
    } catch {
      return undefined as never;
    }
  };
  return {
    socket: declare('socket', 'int', 'int', 'int'),
    setsockopt: declare('setsockopt', 'int', 'int', 'int', 'void *', 'uint'),
    getsockopt: declare('getsockopt', 'int', 'int', 'int', 'void *', 'void *'),
    bind: declare('bind', 'int', 'void *', 'uint'),
    connect: declare('connect', 'int', 'void *', 'uint'),
    getsockname: declare('getsockname', 'int', 'void *', 'void *'),
    listen: declare('listen', 'int', 'int'),
    sendto: declare('sendto', 'int', 'void *', 'size_t', 'int', 'void *', 'uint'),
    recvmmsg: declare('recvmmsg', 'int', 'void *', 'uint', 'int', 'void *'),
    fcntl: declare('fcntl', 'int', 'int', 'long'),
    dup3: declare('dup3', 'int', 'int', 'int'),
    close: declare('close', 'int'),
    flock: declare('flock', 'int', 'int'),
    prctl: declare('prctl', 'int', 'ulong', 'ulong', 'ulong', 'ulong'),
    _exit: declare('_exit', 'int'),
    madvise: declare('madvise', 'void *', 'size_t', 'int'),
    getpagesize: declare('getpagesize'),
    mallopt: declareIfPresent('mallopt', 'int', 'int'),
    malloc_trim: declareIfPresent('malloc_trim', 'size_t'),
    addressOf: (buffer) => koffi.address(buffer),
    check(result, call) {
      if (result >= 0) return result;
      const code = getSystemErrorName(-koffi.errno());
      throw Object.assign(new Error(`${call} ${code}`), { code });
    },
  };
}

/** Returns a new descriptor of the same socket, numbered 3 or higher. The caller owns it. */
export function duplicate(libc: Libc, fd: number): number {
  return libc.check(libc.fcntl(fd, Linux.F_DUPFD_CLOEXEC, 3), 'dup');
}

/** The part of koffi that is used. The package is optional, so its own types may be missing. */
interface Koffi {
  load(path: null): { func(name: string, result: string, parameters: string[]): unknown };
  address(buffer: ArrayBuffer | Uint8Array): bigint;
  errno(): number;
}
