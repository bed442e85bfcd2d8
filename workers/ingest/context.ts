import { Lanes } from '../store/lanes.js';
import type { SharedMemory } from '../store/layout.js';
import { Connections } from '../net/connections.js';
import { SlotTable } from '../store/slot-table.js';
import { Stat, Stats, type Transport } from '../store/stats.js';
import type { FromWorker, TransportName } from '../messages/messages.js';
import { Pipeline, type PipelineOptions } from './pipeline.js';
import { RejectLog } from './reject-log.js';
import { LaneSink } from './sink.js';
import { FairQueue } from './fair-queue.js';

/** A worker logs this often at most; the main thread limits each message further. */
const MAX_LOGS_PER_SECOND = 10;

/** What the transports of one worker share. */
export class Context {
  readonly table: SlotTable;
  readonly lanes: Lanes;
  readonly stats: Stats;
  readonly pipeline: Pipeline;
  readonly rejects: RejectLog;
  readonly fairQueue = new FairQueue();
  private logSecond = 0;
  private logs = 0;

  constructor(
    memory: SharedMemory,
    worker: number,
    options: PipelineOptions,
    private readonly post: (message: FromWorker) => void,
  ) {
    this.table = new SlotTable(memory, worker);
    this.lanes = new Lanes(this.table);
    this.stats = new Stats(memory, worker);
    this.pipeline = new Pipeline(this.table, options);
    this.rejects = new RejectLog((rejects) => post({ type: 'rejects', rejects }));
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
    return count;
  }

  connections(transport: Transport, limit: number): Connections {
    const { stats } = this;
    return new Connections(limit, {
      open: () => stats.total(Stat.Connections + transport),
      change: (step) => {
        stats.add(Stat.Connections + transport, step);
        if (step > 0) stats.add(Stat.ConnectionsAccepted + transport, 1);
      },
      refuse: () => {
        stats.add(Stat.ConnectionsRefused + transport, 1);
        this.log('warn', 'closed a connection: --limits.max-connections is reached', { limit });
      },
    });
  }

  log(level: 'warn' | 'error', message: string, fields: object): void {
    const second = Math.floor(process.uptime());
    if (second !== this.logSecond) [this.logSecond, this.logs] = [second, 0];
    if (this.logs++ < MAX_LOGS_PER_SECOND) this.post({ type: 'log', level, message, fields });
  }
}
