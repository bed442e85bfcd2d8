import { dirname } from 'node:path';
import type { FileLister, Listed } from './listing.js';
import { Newcomer } from './newcomer.js';
import type { Sighting } from './sighting.js';
import type { FileRecord } from './state.js';

/** What a scan has decided about a file. It holds only if nothing has rotated its logs in the meantime. */
export interface FileVerdict {
  readonly logs: readonly string[];
  apply(): void;
  discard(): void;
}

/** One look at the disk. */
export class Scan {
  readonly listed: ReadonlyMap<string, Listed>;
  /** The listed files that no record has claimed yet, by identity. */
  readonly unclaimed: Map<string, Listed>;
  /** The newcomers that it has looked at, by identity. */
  readonly newcomers = new Map<string, Newcomer>();
  /** The logs that are known to have changed under it. */
  readonly unsettled = new Set<string>();
  private readonly neighbours = new Map<string, Sighting[]>();

  constructor(
    readonly nowMs: number,
    private readonly lister: FileLister,
    private readonly knownLogs: ReadonlyMap<string, string>,
    private readonly earlier: ReadonlyMap<string, Newcomer>,
    private readonly scratchPath: string,
  ) {
    this.listed = lister.list(knownLogs);
    this.unclaimed = new Map(this.listed);
  }

  newcomer(seen: Sighting): Newcomer {
    let newcomer = this.newcomers.get(seen.identity);
    if (newcomer) return newcomer;
    newcomer = this.earlier.get(seen.identity) ?? new Newcomer(seen, this.nowMs, this.scratchPath);
    newcomer.update(seen, this.nowMs);
    this.newcomers.set(seen.identity, newcomer);
    return newcomer;
  }

  /** The folders are searched when a file goes missing, and not again at each scan after that. */
  neighboursOf({ path, log, presence }: FileRecord): Sighting[] {
    if (presence !== 'named') return [];
    return [...new Set([dirname(path), dirname(log)])].flatMap((folder) => {
      if (!this.neighbours.has(folder)) this.neighbours.set(folder, this.lister.neighbours(folder));
      return this.neighbours.get(folder)!;
    });
  }

  /** Lists the files again, and notes the logs in which one has come, gone or been renamed. */
  findUnsettled(): void {
    const now = this.lister.list(this.knownLogs);
    for (const { identity, path, log } of [...this.listed.values(), ...now.values()]) {
      if (now.get(identity)?.path !== path || this.listed.get(identity)?.path !== path) this.unsettled.add(log);
    }
  }
}
