import { fstatSync, readFileSync } from 'node:fs';
import type { Bound } from '../../workers/net/handles.js';

const INODE_COLUMN = 9;

/** Returns a reader of how many datagrams the kernel has dropped at these UDP sockets. Only Linux tells. */
export function kernelDrops(sockets: readonly Bound[]): () => number {
  const drops = new Map(sockets.map(({ fd }) => [String(fstatSync(fd).ino), { total: 0, last: 0 }]));
  return () => {
    for (const line of drops.size > 0 ? (table('udp') + table('udp6')).split('\n') : []) {
      const columns = line.trim().split(/\s+/);
      const socket = drops.get(columns[INODE_COLUMN]);
      if (!socket) continue;
      // The kernel's count has 32 bits, and wraps.
      const now = Number(columns.at(-1));
      socket.total += (now - socket.last) >>> 0;
      socket.last = now;
    }
    return [...drops.values()].reduce((sum, { total }) => sum + total, 0);
  };
}

function table(name: string): string {
  try {
    return readFileSync(`/proc/self/net/${name}`, 'latin1');
  } catch {
    return '';
  }
}
