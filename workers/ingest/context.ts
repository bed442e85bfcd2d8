import type { LineOptions } from '../../protocol/lines/interpreter.js';
import type { TransportName } from '../../protocol/model/transports.js';
import type { FromWorker } from '../messages/port.js';
import { type ConnectionLimits, Connections } from '../net/connections.js';
import { GarbageLimit } from '../net/garbage.js';
import { Lanes } from '../store/lanes.js';
import { garbageBytes, type SharedMemory } from '../store/memory.js';
import { SlotTable } from '../store/slot-table.js';
import { Stats, transportStat, TransportStat } from '../store/stats.js';
import type { MappingSource } from './current-mapping.js';
import { FairQueue } from './fair-queue.js';
import { Pipeline } from './pipeline.js';
import type { LineCache } from './scan/line-cache.js';
import { BatchSink } from './sinks/batch-sink.js';
import { LaneSink } from './sinks/lane-sink.js';
import { RejectLog } from './sinks/reject-log.js';

/** A worker logs this often at most; the main thread limits each message further. */
const MAX_LOGS_PER_SECOND = 10;

export interface ContextOptions extends MappingSource {
  readonly lines: LineOptions;
  /** It is passed in because it is slow to make, so that a test can reuse one for many workers in turn. */
  readonly cache: LineCache;
}

/** What one worker offers its transports: the pipeline, sinks for it, and ways to report. */
export class Context {
  readonly table: SlotTable;
  readonly lanes: Lanes;
  readonly stats: Stats;
  readonly pipeline: Pipeline;
  readonly rejects: RejectLog;
  readonly garbage: GarbageLimit;
  readonly fairQueue = new FairQueue();
  private readonly batchPositions = new Int32Array(1 << 18);
  private logSecond = 0;
  private logs = 0;

  constructor(
    memory: SharedMemory,
    worker: number,
    options: ContextOptions,
    private readonly post: (message: FromWorker) => void,
  ) {
    this.table = new SlotTable(memory, worker);
    this.garbage = new GarbageLimit(garbageBytes(memory.limits));
    this.lanes = new Lanes(this.table);
    this.stats = new Stats(memory.stats, worker);
    this.pipeline = new Pipeline(this.table, this.lanes, options.cache, options.lines, options);
    this.rejects = new RejectLog((rejects) => post({ type: 'rejects', rejects }));
  }

  batchSink(transport: TransportName): BatchSink {
    return new BatchSink(transport, this.table.slots, this.lanes, this.batchPositions);
  }

  laneSink(transport: TransportName): LaneSink {
    return new LaneSink(transport, this.lanes, this.stats, this.rejects);
  }

  /** Counts whole lines, which get no acknowledgement, as one batch. Returns how many were not blank. */
  countLines(lines: Buffer, sink: LaneSink): number {
    this.pipeline.enter();
    sink.readClock();
    const count = this.pipeline.feed(lines, sink);
    this.pipeline.leave();
    sink.noteReceived(count);
    this.garbage.note(lines.length);
    return count;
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
