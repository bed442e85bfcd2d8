import type { Row } from '../../../protocol/model/row.js';

/** A key may lie in any of this many neighbouring cells of a table. */
const WAYS = 32;
/** Each table is four times as large as the one before. All five take 32 MiB, and hold over a million keys. */
const FIRST_TABLE_CELLS = 8192;
const MAX_TABLES = 5;
const POINT_SUFFIX = /(_sum|_count|_bucket)+$/;

/** Two independent hashes of a series' name and labels. */
export type Fingerprint = readonly [place: number, check: number];

interface TimeTable {
  readonly checks: Int32Array;
  readonly timesMs: Float64Array;
  latestMs: number;
}

/**
 * Rows that could make the same series at a receiver get the same fingerprint, as the counter `a_count` and the
 * summary `a` do. Other rows that share one by chance only have their samples moved a little later.
 */
export function fingerprintOf({ name, labels }: Row): Fingerprint {
  let [place, check] = [1, 1];
  const mix = (text: string): void => {
    for (let i = 0; i <= text.length; i++) {
      const code = i < text.length ? text.charCodeAt(i) : -1;
      place = Math.imul(place ^ (place >>> 15) ^ code, 0x2c1b3c6d);
      check = Math.imul(check ^ (check >>> 13) ^ code, 0x297a2d39);
    }
  };
  mix(name.replace(POINT_SUFFIX, ''));
  for (const label of labels) if (label[0] !== 'le' && label[0] !== 'quantile') label.forEach(mix);
  return [place >>> 8, check];
}

/** Remembers a time for each of many series, for a short while and in 12 bytes each. It takes no memory when empty. */
export class RecentTimes {
  private readonly tables: TimeTable[] = [];
  private forgottenUpToMs = 0;

  get isEmpty(): boolean {
    return this.tables.length === 0;
  }

  /** Returns 0 for a series that it does not know. */
  get([place, check]: Fingerprint): number {
    for (const table of this.tables) {
      const cell = this.find(table, place, check);
      if (cell >= 0) return table.timesMs[cell];
    }
    return 0;
  }

  /** Returns false if there is no room, which never happens for a series that it knows. */
  set([place, check]: Fingerprint, timeMs: number): boolean {
    const { tables } = this;
    // It looks for the series' own cell first, and then for a free one.
    for (const wanted of [check, undefined]) {
      for (const table of tables) {
        const cell = this.find(table, place, wanted);
        if (cell < 0) continue;
        table.checks[cell] = check;
        table.timesMs[cell] = timeMs;
        table.latestMs = Math.max(table.latestMs, timeMs);
        return true;
      }
    }
    if (tables.length === MAX_TABLES) return false;
    const cells = FIRST_TABLE_CELLS * 4 ** tables.length;
    tables.push({ checks: new Int32Array(cells), timesMs: new Float64Array(cells), latestMs: 0 });
    return this.set([place, check], timeMs);
  }

  forgetUpTo(timeMs: number): void {
    const { tables } = this;
    this.forgottenUpToMs = timeMs;
    while (tables.length > 0 && tables[tables.length - 1].latestMs <= timeMs) tables.pop();
  }

  /** Returns the cell that holds `check`, or without one a free cell; -1 if there is none. */
  private find({ checks, timesMs }: TimeTable, place: number, check: number | undefined): number {
    for (let cell = (place * WAYS) & (checks.length - 1), end = cell + WAYS; cell < end; cell++) {
      if (check !== undefined && checks[cell] !== check) continue;
      const isFree = timesMs[cell] <= this.forgottenUpToMs;
      if (isFree === (check === undefined)) return cell;
    }
    return -1;
  }
}
