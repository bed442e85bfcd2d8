import type { Socket } from 'node:net';

/** How many descriptors a listener's connections may take. */
export interface ConnectionLimits {
  /** The most connections that are served, over all threads. */
  readonly open: number;
  /** The most connections that each thread keeps open for a moment, only to tell them that they are refused. */
  readonly refusing: number;
}

/** Counts a listener's connections, over all threads that serve it. */
export interface ConnectionCounter {
  open(): number;
  change(step: 1 | -1): void;
  refuse(): void;
}

/** At the limit, a connection is closed for a new one if it has been silent this long. */
const SILENT_MS = 10_000;
/** A connection that has never sent a byte is closed after this shorter time. */
const MUTE_MS = 1000;
/** This many connections at most are examined for each new one. */
const CANDIDATES = 8;

/** Tracks one thread's connections to a listener. At the limit it closes an idle one to admit a new one. */
export class Connections {
  /** The connections in the order in which they are examined. Activity is noticed only then, by `bytesRead`. */
  private readonly sockets = new Map<Socket, { bytesRead: number; sinceMs: number }>();

  constructor(
    readonly limits: ConnectionLimits,
    private readonly counter: ConnectionCounter,
  ) {}

  get size(): number {
    return this.sockets.size;
  }

  /** The bytes that the open connections have read so far. */
  get bytesRead(): number {
    let bytes = 0;
    for (const socket of this.sockets.keys()) bytes += socket.bytesRead;
    return bytes;
  }

  /** Returns false if there is no room. The caller must then end the connection. */
  admit(socket: Socket): boolean {
    if (this.counter.open() >= this.limits.open && !this.makeRoom()) {
      this.counter.refuse();
      return false;
    }
    this.sockets.set(socket, { bytesRead: 0, sinceMs: performance.now() });
    this.counter.change(1);
    socket.once('close', () => this.forget(socket));
    return true;
  }

  destroyAll(): void {
    for (const socket of this.sockets.keys()) socket.destroy();
  }

  private makeRoom(): boolean {
    const nowMs = performance.now();
    let candidates = Math.min(CANDIDATES, this.sockets.size);
    for (const [socket, seen] of this.sockets) {
      if (candidates-- === 0) break;
      const { bytesRead } = socket;
      if (bytesRead === seen.bytesRead && nowMs - seen.sinceMs >= (bytesRead === 0 ? MUTE_MS : SILENT_MS)) {
        this.forget(socket);
        this.counter.refuse();
        socket.destroy();
        return true;
      }
      this.sockets.delete(socket);
      this.sockets.set(socket, bytesRead === seen.bytesRead ? seen : { bytesRead, sinceMs: nowMs });
    }
    return false;
  }

  private forget(socket: Socket): void {
    if (this.sockets.delete(socket)) this.counter.change(-1);
  }
}
