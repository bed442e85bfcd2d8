// The JSON of the read API. The status page is compiled against these too, so this file imports nothing from Node.
import type { Reason } from '../model/refusal.js';
import type { TransportName } from '../model/transports.js';

/** Events per second. */
export interface Rates {
  readonly meanRate: number;
  readonly m1Rate: number;
  readonly m5Rate: number;
  readonly m15Rate: number;
}

export interface ListedMeter extends Rates {
  /** null for the overflow meters, and where a StatsD line left the label out. */
  readonly api: string | null;
  readonly error: string | null;
  /** The labels besides those two. */
  readonly labels: Readonly<Record<string, string>>;
  readonly count: number;
  readonly objectName: string;
}

/** `GET /v1/meters` */
export interface MeterList {
  readonly meters: readonly ListedMeter[];
  /** How many meters match, whatever the limit. */
  readonly total: number;
}

/** The meters of one API, summed. Every `error` but `NONE` is an error. */
export interface ApiErrors {
  readonly api: string | null;
  readonly count: number;
  readonly errorCount: number;
  readonly m1Rate: number;
  readonly errorM1Rate: number;
  /** From 0 to 1, of the one-minute rates; null while the API is silent. */
  readonly errorRatio: number | null;
}

/** An item of `GET /v1/rejects`. `sender` and `line` are withheld from readers who may not see them. */
export interface Reject {
  /** ISO 8601. */
  readonly time: string;
  readonly transport: TransportName;
  readonly sender?: string | null;
  readonly reason: Reason;
  readonly message: string;
  readonly line?: string;
}

/** `GET /v1/status`. Totals count from the start of the process. */
export interface Status {
  readonly version: string;
  readonly uptimeSeconds: number;
  readonly path: 'tuned' | 'plain';
  /** `host:port` as bound, or the path of the socket file; null when off. */
  readonly listeners: Readonly<Record<TransportName, string | null>> & {
    readonly httpTls: boolean;
    readonly httpAuth: boolean;
  };
  readonly telemetryPath: string;
  readonly series: number;
  readonly seriesLimit: number;
  readonly meters: number;
  readonly memoryUsedBytes: number;
  readonly memoryLimitBytes: number;
  readonly lines: {
    /** As `meterd_lines_total`: refused and dropped lines too. */
    readonly byTransport: Readonly<Record<TransportName, number>>;
    readonly rejected: Readonly<Partial<Record<Reason, number>>>;
    readonly overflowed: number;
    readonly droppedByRule: number;
  };
  readonly datagrams: { readonly received: number; readonly droppedByKernel: number };
  /** The count and the sum of `meterd_batch_lines`. */
  readonly batches: Readonly<Record<TransportName, { readonly count: number; readonly lines: number }>>;
  readonly workers: readonly {
    readonly id: number;
    readonly lines: number;
    readonly restarts: number;
    readonly up: boolean;
  }[];
  readonly journal: {
    readonly enabled: boolean;
    readonly healthy: boolean;
    readonly sizeBytes: number;
    readonly syncs: number;
    readonly checkpoints: number;
  };
  readonly producers: {
    readonly count: number;
    /** The first 50. */
    readonly sample: readonly { readonly id: string; readonly sequence: number }[];
  };
  /** The 10 metrics with the most series, largest first. */
  readonly topMetrics: readonly { readonly name: string; readonly kind: string; readonly series: number }[];
  /** The 20 APIs with the highest error ratio. */
  readonly apis: readonly ApiErrors[];
}
