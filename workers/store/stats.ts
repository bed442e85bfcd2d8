import { type SharedMemory, Size } from './layout.js';

export const TRANSPORTS = ['udp', 'tcp', 'http', 'unixgram'] as const;

export const enum Transport {
  Udp,
  Tcp,
  Http,
  Unixgram,
}

/** The codes with which the ingestion port refuses a request before it reads a line of it. */
export const COUNTED_PROBLEMS = [
  'busy',
  'journal_unavailable',
  'too_large',
  'unauthorized',
  'forbidden_origin',
  'unsupported_encoding',
  'bad_request',
] as const;

/** The upper bounds of `meterd_batch_lines`. */
export const BATCH_BOUNDS = [1, 4, 16, 64, 256, 1024, 4096, 16384, 65536];

/** A writer's cells. Where several follow one name, they go by transport unless said otherwise. */
export const enum Stat {
  Lines = 0,
  /** By reason, in the order of `REASONS`. */
  Rejected = Lines + 4,
  Overflowed = Rejected + 16,
  TagsIgnored,
  DroppedByRule,
  SketchDrops,
  RelayDatagrams,
  RelayLines,
  RelayDrops,
  /** For each transport, a cell for each bucket. */
  Batches,
  BatchBuckets = 10,
  ConnectionsAccepted = Batches + 4 * BatchBuckets,
  ConnectionsRefused = ConnectionsAccepted + 4,
  /** In the order of `COUNTED_PROBLEMS`. */
  Problems = ConnectionsRefused + 4,
  /** From here on, levels, which die with their worker. */
  Connections = Problems + 8,
  BytesInFlight = Connections + 4,
  End,
}

/** The daemon's own counts. Like a lane, each writer's cells are written by it alone, and outlive it. */
export class Stats {
  private readonly cells: Float64Array;
  private readonly base: number;

  constructor(memory: SharedMemory, writer: number) {
    this.cells = new Float64Array(memory.stats);
    this.base = writer * Size.StatCells;
  }

  add(stat: number, amount: number): void {
    this.cells[this.base + stat] += amount;
  }

  /** Counts one datagram, one read of a stream or one request. */
  addBatch(transport: Transport, lines: number): void {
    const bucket = lines <= 1 ? 0 : Math.min((33 - Math.clz32(lines - 1)) >> 1, Stat.BatchBuckets - 1);
    this.cells[this.base + Stat.Lines + transport] += lines;
    this.cells[this.base + Stat.Batches + transport * Stat.BatchBuckets + bucket]++;
  }

  of(writer: number, stat: number): number {
    return this.cells[writer * Size.StatCells + stat];
  }

  /** The sum over all writers. */
  total(stat: number): number {
    let sum = 0;
    for (let at = stat; at < this.cells.length; at += Size.StatCells) sum += this.cells[at];
    return sum;
  }

  /** How many batches of each size came over a transport, not cumulative. */
  batches(transport: Transport): number[] {
    const first = Stat.Batches + transport * Stat.BatchBuckets;
    return Array.from({ length: Stat.BatchBuckets }, (_, bucket) => this.total(first + bucket));
  }

  /** Only once its thread has ended. */
  clearLevels(worker: number): void {
    this.cells.fill(0, worker * Size.StatCells + Stat.Connections, worker * Size.StatCells + Stat.End);
  }
}
