import { type GlobPart, matchPart } from './glob.js';

interface Branch {
  readonly exact: Map<string, Branch>;
  /** The children for parts with a star. The one with the most other characters is first, and so `*` is last. */
  readonly starred: StarredBranch[];
  /** The lowest rank of the globs that pass through this branch or end at it. */
  readonly rank: number;
}

interface StarredBranch extends Branch {
  readonly part: string;
  readonly pieces: GlobPart;
  readonly literalLength: number;
}

const NONE = Infinity;

/** Finds the glob that wins for a dotted name. A glob's rank is its rule's position in the mapping file. */
export class GlobTrie {
  /** A star never stands for a dot, so only globs with as many parts as the name can match it. */
  private readonly rootsByLength = new Map<number, Branch>();

  /** If `ordered`, the lowest rank wins. Otherwise the more exact part does, from the left. */
  constructor(private readonly ordered: boolean) {}

  /** Ranks must rise from call to call. */
  add(glob: string, rank: number): void {
    const parts = glob.split('.');
    let branch = childOf(this.rootsByLength, parts.length, rank);
    for (const part of parts) {
      branch = part.includes('*') ? starredChildOf(branch, part, rank) : childOf(branch.exact, part, rank);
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
    let found = this.search(branch.exact.get(parts[depth]), parts, depth + 1, best);
    for (const child of branch.starred) {
      if (found !== NONE && !this.ordered) break;
      if (matchPart(child.pieces, parts[depth])) found = this.search(child, parts, depth + 1, found);
    }
    return found;
  }
}

function childOf<Key>(children: Map<Key, Branch>, key: Key, rank: number): Branch {
  let child = children.get(key);
  if (child === undefined) children.set(key, (child = { exact: new Map(), starred: [], rank }));
  return child;
}

function starredChildOf({ starred }: Branch, part: string, rank: number): Branch {
  const known = starred.find((each) => each.part === part);
  if (known) return known;
  const pieces = part.split('*');
  const child: StarredBranch = {
    exact: new Map(),
    starred: [],
    rank,
    part,
    pieces,
    literalLength: pieces.join('').length,
  };
  starred.splice(starred.findLastIndex((each) => each.literalLength >= child.literalLength) + 1, 0, child);
  return child;
}
