import type { Captures } from './template.js';

interface Branch {
  readonly exact: Map<string, Branch>;
  star?: Branch;
  /** The lowest rank of the globs that pass through this branch or end at it. */
  readonly rank: number;
}

const NONE = Infinity;

/** Finds the glob that wins for a dotted name. A glob's rank is its rule's position in the mapping file. */
export class GlobTrie {
  /** A star stands for exactly one part, so only globs as long as the name can match it. */
  private readonly rootsByLength = new Map<number, Branch>();

  /** If `ordered`, the lowest rank wins. Otherwise an exact part beats a star, from the left. */
  constructor(private readonly ordered: boolean) {}

  /** Ranks must rise from call to call. */
  add(glob: string, rank: number): void {
    const parts = glob.split('.');
    let branch = childOf(this.rootsByLength, parts.length, rank);
    for (const part of parts) {
      branch = part === '*' ? (branch.star ??= { exact: new Map(), rank }) : childOf(branch.exact, part, rank);
    }
  }

  /** Returns the rank of the winning glob. A search visits each branch at most once. */
  find(name: string): number | undefined {
    if (this.rootsByLength.size === 0) return undefined;
    const parts = name.split('.');
    const rank = this.search(this.rootsByLength.get(parts.length), parts, 0, NONE);
    return rank === NONE ? undefined : rank;
  }

  private search(branch: Branch | undefined, parts: readonly string[], depth: number, best: number): number {
    if (branch === undefined || branch.rank >= best) return best;
    if (depth === parts.length) return branch.rank;
    const found = this.search(branch.exact.get(parts[depth]), parts, depth + 1, best);
    return found === NONE || this.ordered ? this.search(branch.star, parts, depth + 1, found) : found;
  }
}

function childOf<Key>(children: Map<Key, Branch>, key: Key, rank: number): Branch {
  let child = children.get(key);
  if (child === undefined) children.set(key, (child = { exact: new Map(), rank }));
  return child;
}

/** Matches `name` against one glob that is already split at its dots. */
export function matchGlob(glob: readonly string[], name: string): Captures | undefined {
  const parts = name.split('.');
  if (parts.length !== glob.length) return undefined;
  const captures = [name];
  for (let i = 0; i < glob.length; i++) {
    if (glob[i] === '*') captures.push(parts[i]);
    else if (glob[i] !== parts[i]) return undefined;
  }
  return captures;
}
