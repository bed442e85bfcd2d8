import type { BatchLine } from './batch-line.js';

/** These estimate what V8 needs for each object without its text, and allow for a Map that has just doubled. */
const NODE_BYTES = 120;
const MAP_BYTES = 200;
const LINE_BYTES = 240;

class CacheNode {
  line: BatchLine | undefined = undefined;
  next: Map<unknown, CacheNode> | undefined = undefined;
}

/**
 * A path lists the arguments of a valid call as they were given: two keys, then each label's name and value. The keys of a
 * mark are its API and error. Those of any other call are a symbol for its kind, and a name.
 */
export type CallPath = readonly unknown[];

export function pathOf(first: unknown, second: unknown, labels: unknown): CallPath {
  const entries: [string, unknown][] = Object.entries(labels ?? {}).filter(([name]) => name !== '');
  return [first, second, ...entries.flat()];
}

/** Finds the line for the arguments of a call in a tree of Maps, one level per argument, so no key has to be built. */
export class LineCache {
  sizeBytes = 0;
  private root = new CacheNode();
  private readonly byHead = new Map<string, BatchLine>();

  find(first: unknown, second: unknown, labels: unknown): BatchLine | undefined {
    let node = this.root.next?.get(first)?.next?.get(second);
    if (labels === undefined || labels === null) return node?.line;
    if (typeof labels !== 'object' || Array.isArray(labels) || labels instanceof Map) return undefined;
    for (const name of Object.keys(labels)) {
      if (name !== '') node = node?.next?.get(name)?.next?.get((labels as Record<string, unknown>)[name]);
    }
    return node?.line;
  }

  findByHead(head: string): BatchLine | undefined {
    return this.byHead.get(head);
  }

  /** Returns the number of bytes by which `add` would grow the cache. */
  costOf(path: CallPath, line: BatchLine): number {
    let bytes = this.byHead.has(line.head) ? 0 : LINE_BYTES + textBytes(line.head);
    let node: CacheNode | undefined = this.root;
    for (const key of path) {
      if (!node?.next) bytes += MAP_BYTES;
      node = node?.next?.get(key);
      if (!node) bytes += NODE_BYTES + (typeof key === 'string' ? textBytes(key) : 0);
    }
    return bytes;
  }

  add(path: CallPath, line: BatchLine, costBytes: number): void {
    let node = this.root;
    for (const key of path) {
      const next = (node.next ??= new Map<unknown, CacheNode>());
      node = next.get(key) ?? new CacheNode();
      next.set(typeof key === 'string' && !next.has(key) ? intern(key) : key, node);
    }
    node.line = line;
    this.byHead.set(line.head, line);
    this.sizeBytes += costBytes;
  }

  clear(): void {
    this.root = new CacheNode();
    this.byHead.clear();
    this.sizeBytes = 0;
  }

  apis(): string[] {
    const apis = [...(this.root.next?.keys() ?? [])].filter((key) => typeof key !== 'symbol');
    return [...new Set(apis.map((api) => String(api).trim()))];
  }
}

/** Returns `text` as a property name. Unlike a slice, that keeps no longer string alive, and it is quick to compare. */
export function intern(text: string): string {
  return Object.keys({ [text]: 0 })[0];
}

function textBytes(text: string): number {
  return Buffer.byteLength(text) === text.length ? text.length : 2 * text.length;
}
