import { MAX_LOG_FORMATS } from '../../protocol/logs/format.js';
import { type Reason, REASONS } from '../../protocol/model/refusal.js';
import { type TransportName, TRANSPORTS } from '../../protocol/model/transports.js';
import { type Signal, SIGNALS } from '../../protocol/otlp/signal.js';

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

/** The upper bounds of `meterd_batch_lines`. They are the powers of 4, which `addBatch` relies on. */
export const BATCH_BOUNDS = [1, 4, 16, 64, 256, 1024, 4096, 16384, 65536];

/** The cells that a thread has once. */
export const enum Stat {
  Overflowed,
  TagsIgnored,
  DroppedByRule,
  Unmapped,
  SketchDrops,
  /** Lines that went through the plain parser, and how often the scanner's full tables started anew. */
  Parsed,
  ScanResets,
  RelayDatagrams,
  RelayLines,
  RelayDrops,
  BytesInFlight,
  End,
}

/** The cells that a thread has for each transport. */
export const enum TransportStat {
  Lines,
  Connections,
  ConnectionsAccepted,
  ConnectionsRefused,
  /** The first of a cell for each bucket of `meterd_batch_lines`. */
  Batches,
  BatchBuckets = 10,
  End = Batches + BatchBuckets,
}

/** The cells that a thread has for each log format. */
export const enum LogStat {
  Requests,
  Skipped,
  End,
}

/** The cells that a thread has for each signal of OTLP. The last three count spans or points. */
export const enum OtlpStat {
  CountedRequests,
  RepeatedRequests,
  FailedRequests,
  Counted,
  Skipped,
  Refused,
  End,
}

const REJECTED_AT = Stat.End;
const PROBLEMS_AT = REJECTED_AT + REASONS.length;
const LOGS_AT = PROBLEMS_AT + COUNTED_PROBLEMS.length;
const OTLP_AT = LOGS_AT + MAX_LOG_FORMATS * LogStat.End;
const TRANSPORTS_AT = OTLP_AT + SIGNALS.length * OtlpStat.End;
/** For each thread. A multiple of 16 cells keeps two threads off one cache line. */
export const STAT_CELLS = 16 * Math.ceil((TRANSPORTS_AT + TRANSPORTS.length * TransportStat.End) / 16 + 1);

/** The cell that counts the lines refused for `reason`. */
export function rejectedStat(reason: Reason): number {
  return REJECTED_AT + REASONS.indexOf(reason);
}

/** The cell that counts the requests refused with `code`. */
export function problemStat(code: (typeof COUNTED_PROBLEMS)[number]): number {
  return PROBLEMS_AT + COUNTED_PROBLEMS.indexOf(code);
}

/** One of the cells of the log format with this number. */
export function logStat(format: number, stat: LogStat): number {
  return LOGS_AT + format * LogStat.End + stat;
}

export function otlpStat(signal: Signal, stat: OtlpStat): number {
  return OTLP_AT + SIGNALS.indexOf(signal) * OtlpStat.End + stat;
}

/** One of a transport's cells. */
export function transportStat(name: TransportName, stat: TransportStat): number {
  return TRANSPORTS_AT + TRANSPORTS.findIndex((each) => each.name === name) * TransportStat.End + stat;
}

/** The daemon's own counts. As with a lane, each thread writes only its own cells, and they outlive it. */
export class Stats {
  private readonly cells: Float64Array;
  private readonly base: number;

  constructor(region: SharedArrayBuffer, writer: number) {
    this.cells = new Float64Array(region);
    this.base = writer * STAT_CELLS;
  }

  add(stat: number, amount: number): void {
    this.cells[this.base + stat] += amount;
  }

  /** Counts one datagram, one read of a stream or one request. `linesStat` is its transport's cell for lines. */
  addBatch(linesStat: number, lines: number): void {
    const bucket = lines <= 1 ? 0 : Math.min((33 - Math.clz32(lines - 1)) >> 1, TransportStat.BatchBuckets - 1);
    this.cells[this.base + linesStat] += lines;
    this.cells[this.base + linesStat + TransportStat.Batches + bucket]++;
  }

  of(writer: number, stat: number): number {
    return this.cells[writer * STAT_CELLS + stat];
  }

  /** The sum over all threads. */
  total(stat: number): number {
    let sum = 0;
    for (let at = stat; at < this.cells.length; at += STAT_CELLS) sum += this.cells[at];
    return sum;
  }

  /** How many batches of each size came over a transport, not cumulative. */
  batches(name: TransportName): number[] {
    const first = transportStat(name, TransportStat.Batches);
    return Array.from({ length: TransportStat.BatchBuckets }, (_, bucket) => this.total(first + bucket));
  }

  /** Zeroes the connections and bytes that a worker held. Call it only once its thread has ended. */
  clearLevels(worker: number): void {
    const connections = TRANSPORTS.map(({ name }) => transportStat(name, TransportStat.Connections));
    for (const stat of [Stat.BytesInFlight, ...connections]) this.cells[worker * STAT_CELLS + stat] = 0;
  }
}
