import type { Socket } from 'node:net';

/** Counts a listener's connections, over all threads that serve it. */
export interface ConnectionCounter {
  open(): number;
  change(step: 1 | -1): void;
  refuse(): void;
}

/** At the limit, a connection gives way to a new one if it has been silent this long, or has never sent a byte. */
const SILENT_MS = 10_000;
const MUTE_MS = 1000;
const CANDIDATES = 8;

/** One thread's connections of a listener. Idle ones cannot keep a sender out. */
export class Connections {
  /** Longest silent first, as far as is known: `bytesRead` is looked at only when room is needed. */
  private readonly sockets = new Map<Socket, { bytesRead: number; sinceMs: number }>();

  constructor(
    private readonly limit: number,
    private readonly tally: ConnectionCounter,
  ) {}

  get size(): number {
    return this.sockets.size;
  }

  /** What the open connections have read so far. */
  get bytesRead(): number {
    let bytes = 0;
    for (const socket of this.sockets.keys()) bytes += socket.bytesRead;
    return bytes;
  }

  /** If it returns false, the caller ends the connection. */
  admit(socket: Socket): boolean {
    if (this.tally.open() >= this.limit && !this.makeRoom()) {
      this.tally.refuse();
      return false;
    }
    this.sockets.set(socket, { bytesRead: 0, sinceMs: performance.now() });
    this.tally.change(1);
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
        this.tally.refuse();
        socket.destroy();
        return true;
      }
      this.sockets.delete(socket);
      this.sockets.set(socket, bytesRead === seen.bytesRead ? seen : { bytesRead, sinceMs: nowMs });
    }
    return false;
  }

  private forget(socket: Socket): void {
    if (this.sockets.delete(socket)) this.tally.change(-1);
  }
}
