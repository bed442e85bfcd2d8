import type { Meter } from './meter.js';

/** These estimate what V8 needs for each object without its text, and allow for a Map that has just doubled. */
const NODE_BYTES = 120;
const MAP_BYTES = 200;
const METER_BYTES = 240;

class CacheNode {
  meter: Meter | undefined = undefined;
  next: Map<unknown, CacheNode> | undefined = undefined;
}

/** A path lists the arguments of a valid mark as they were given: api, error, then each label's name and value. */
export type MarkPath = readonly unknown[];

export function pathOf(api: unknown, error: unknown, labels: unknown): MarkPath {
  const entries: [string, unknown][] = Object.entries(labels ?? {}).filter(([name]) => name !== '');
  return [api, error, ...entries.flat()];
}

/** Finds the meter for the arguments of `mark` in a tree of Maps, one level per argument, so no key has to be built. */
export class MeterCache {
  sizeBytes = 0;
  private root = new CacheNode();
  private readonly byHead = new Map<string, Meter>();

  find(api: unknown, error: unknown, labels: unknown): Meter | undefined {
    let node = this.root.next?.get(api)?.next?.get(error);
    if (labels === undefined || labels === null) return node?.meter;
    if (typeof labels !== 'object' || Array.isArray(labels) || labels instanceof Map) return undefined;
    for (const name of Object.keys(labels)) {
      if (name !== '') node = node?.next?.get(name)?.next?.get((labels as Record<string, unknown>)[name]);
    }
    return node?.meter;
  }

  findByHead(head: string): Meter | undefined {
    return this.byHead.get(head);
  }

  /** Returns the number of bytes by which `add` would grow the cache. */
  costOf(path: MarkPath, meter: Meter): number {
    let bytes = this.byHead.has(meter.head) ? 0 : METER_BYTES + textBytes(meter.head);
    let node: CacheNode | undefined = this.root;
    for (const key of path) {
      if (!node?.next) bytes += MAP_BYTES;
      node = node?.next?.get(key);
      if (!node) bytes += NODE_BYTES + (typeof key === 'string' ? textBytes(key) : 0);
    }
    return bytes;
  }

  add(path: MarkPath, meter: Meter, costBytes: number): void {
    let node = this.root;
    for (const key of path) {
      const next = (node.next ??= new Map<unknown, CacheNode>());
      node = next.get(key) ?? new CacheNode();
      next.set(typeof key === 'string' && !next.has(key) ? intern(key) : key, node);
    }
    node.meter = meter;
    this.byHead.set(meter.head, meter);
    this.sizeBytes += costBytes;
  }

  clear(): void {
    this.root = new CacheNode();
    this.byHead.clear();
    this.sizeBytes = 0;
  }

  apis(): string[] {
    return [...new Set(Array.from(this.root.next?.keys() ?? [], (api) => String(api).trim()))];
  }
}

/** Returns `text` as a property name. Unlike a slice, that keeps no longer string alive, and it is quick to compare. */
function intern(text: string): string {
  return Object.keys({ [text]: 0 })[0];
}

function textBytes(text: string): number {
  return Buffer.byteLength(text) === text.length ? text.length : 2 * text.length;
}
