// A message costs far more than a small request, and so does each object in it. So the requests of one turn of a
// worker's event loop travel together, and the commonest of them as plain numbers.
import type { CommitRequest } from './commit.js';

/** A batch with more numbers than this travels as it is, which spares it a copy. */
const MAX_PACKED_NUMBERS = 1024;

export interface RequestBundle {
  /** A number stands for an accepted batch without a producer, and says how much of `changes` is its own. */
  readonly items: readonly (CommitRequest | number)[];
  readonly changes: Float64Array;
}

export function bundle(requests: readonly CommitRequest[]): RequestBundle {
  const packed: Float64Array[] = [];
  let length = 0;
  const items = requests.map((request) => {
    if (request.type !== 'batch' || request.origin || request.isRefused) return request;
    if (request.points || request.digest || request.changes.length > MAX_PACKED_NUMBERS) return request;
    packed.push(request.changes);
    length += request.changes.length;
    return request.changes.length;
  });
  const changes = new Float64Array(length);
  let at = 0;
  for (const part of packed) {
    changes.set(part, at);
    at += part.length;
  }
  return { items, changes };
}

export function unbundle({ items, changes }: RequestBundle): CommitRequest[] {
  let at = 0;
  return items.map((item) =>
    typeof item === 'number' ? { type: 'batch', changes: changes.subarray(at, (at += item)), isRefused: false } : item,
  );
}
