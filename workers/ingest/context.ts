import { Problem } from '../../protocol/api/problem.js';
import type { LineOptions } from '../../protocol/lines/interpreter.js';
import type { TransportName } from '../../protocol/model/transports.js';
import type { CommitReply } from '../messages/commit.js';
import type { FromWorker } from '../messages/port.js';
import { type ConnectionLimits, Connections } from '../net/connections.js';
import { GarbageLimit } from '../net/garbage.js';
import { Lanes } from '../store/lanes.js';
import { garbageBytes, type SharedMemory } from '../store/memory.js';
import { OpenBatches } from '../store/open-batches.js';
import { SlotTable } from '../store/slot-table.js';
import { COUNTED_PROBLEMS, problemStat, Stat, Stats, transportStat, TransportStat } from '../store/stats.js';
import type { MappingSource } from './current-mapping.js';
import { FairQueue } from './fair-queue.js';
import type { LogInput } from './log-input.js';
import { LogTally } from './log-tally.js';
import { Pipeline } from './pipeline.js';
import type { Scanner } from './scan/scanner.js';
import { BatchSink } from './sinks/batch-sink.js';
import { LaneSink } from './sinks/lane-sink.js';
import { RejectLog } from './sinks/reject-log.js';
import { Witness } from './witness.js';

/** A worker logs this often at most; the main thread limits each message further. */
const MAX_LOGS_PER_SECOND = 10;
/** A batch is read again if a series of it was removed before its commit. Only deletions and reloads repeat that. */
const MAX_TRIES = 8;

export interface ContextOptions extends MappingSource {
  readonly lines: LineOptions;
  readonly keepsSamples?: boolean;
  /** Absent where it cannot load. It is slow to make, so a test may reuse one for many workers in turn. */
  readonly scanner: Scanner | undefined;
}

/** What one worker offers its transports: the pipeline, sinks for it, and ways to report. */
export class Context {
  readonly table: SlotTable;
  readonly lanes: Lanes;
  readonly stats: Stats;
  readonly pipeline: Pipeline;
  readonly rejects: RejectLog;
  readonly witness: Witness;
  readonly logTally: LogTally;
  readonly garbage: GarbageLimit;
  private readonly openBatches: OpenBatches;
  readonly fairQueue = new FairQueue();
  private readonly batchPositions = new Int32Array(1 << 18);
  private logSecond = 0;
  private logs = 0;

  constructor(
    memory: SharedMemory,
    worker: number,
    options: ContextOptions,
    readonly post: (message: FromWorker) => void,
  ) {
    this.table = new SlotTable(memory, worker);
    this.openBatches = new OpenBatches(memory, worker);
    this.lanes = new Lanes(this.table);
    this.stats = new Stats(memory.stats, worker);
    this.garbage = new GarbageLimit(garbageBytes(memory.limits), () => this.stats.of(worker, Stat.BytesInFlight));
    this.witness = new Witness(this.table, { ...options.lines, keepsSamples: options.keepsSamples }, post);
    this.pipeline = new Pipeline(this.table, this.lanes, options.scanner, options.lines, options, this.witness);
    this.logTally = new LogTally(this.pipeline.logs, this.stats, post);
    this.rejects = new RejectLog((rejects) => post({ type: 'rejects', rejects }));
  }

  batchSink(transport: TransportName): BatchSink {
    return new BatchSink(transport, this.table.slots, this.lanes, this.batchPositions, this.witness);
  }

  laneSink(transport: TransportName): LaneSink {
    return new LaneSink(transport, this.lanes, this.stats, this.rejects, this.witness);
  }

  /** Counts whole lines, which get no acknowledgement, as one batch. Returns how many were not blank. */
  countLines(lines: Buffer, sink: LaneSink, log?: LogInput): number {
    this.pipeline.enter();
    sink.readClock();
    const count = this.pipeline.feed(lines, sink, log);
    this.pipeline.leave();
    if (log) this.logTally.collect(log);
    sink.noteReceived(count);
    this.garbage.note(lines.length);
    return count;
  }

  /** Repeats `attempt`, which reads a request and has it committed, for as long as the reply is `stale`. */
  async untilNotStale<Batch>(attempt: () => Promise<[Batch, CommitReply]>): Promise<[Batch, CommitReply]> {
    const { openBatches } = this;
    const open = openBatches.open();
    try {
      for (let tries = 0; tries < MAX_TRIES; tries++) {
        const result = await attempt();
        if (result[1].outcome !== 'stale') return result;
        openBatches.noteRetry(open);
      }
    } finally {
      openBatches.close(open);
    }
    throw new Problem('busy', 'series of the batch keep being removed');
  }

  countProblem({ code }: Problem): void {
    const counted = COUNTED_PROBLEMS.find((each) => each === code);
    if (counted) this.stats.add(problemStat(counted), 1);
  }

  connections(transport: TransportName, limits: ConnectionLimits): Connections {
    const { stats } = this;
    const cell = (stat: TransportStat): number => transportStat(transport, stat);
    return new Connections(limits, {
      open: () => stats.total(cell(TransportStat.Connections)),
      change: (step) => {
        stats.add(cell(TransportStat.Connections), step);
        if (step > 0) stats.add(cell(TransportStat.ConnectionsAccepted), 1);
      },
      refuse: () => {
        stats.add(cell(TransportStat.ConnectionsRefused), 1);
        this.log('warn', 'closed a connection: --limits.max-connections is reached', { transport, limit: limits.open });
      },
    });
  }

  log(level: 'warn' | 'error', message: string, fields: object): void {
    const second = Math.floor(process.uptime());
    if (second !== this.logSecond) [this.logSecond, this.logs] = [second, 0];
    if (this.logs++ < MAX_LOGS_PER_SECOND) this.post({ type: 'log', level, message, fields });
  }
}
