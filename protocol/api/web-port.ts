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

/** The windows of true counts. Each moves in steps of 10 s, or for an hour of 1 min, and ends with the step under way. */
export const WINDOW_MS = { '1m': 60_000, '5m': 300_000, '1h': 3_600_000 } as const;

export type RecentWindow = keyof typeof WINDOW_MS;

export interface ListedMeter extends Rates {
  /** null for the two overflow meters past the reserve, and where a StatsD line left the label out. */
  readonly api: string | null;
  readonly error: string | null;
  /** The labels besides those two. */
  readonly labels: Readonly<Record<string, string>>;
  readonly count: number;
  /** RFC 3339, as all times here. `lastSeen` is null where the journal does not say. */
  readonly firstSeen: string;
  readonly lastSeen: string | null;
  readonly recent: Readonly<Record<RecentWindow, number>>;
  readonly objectName: string;
}

/** `GET /v1/meters` */
export interface MeterList {
  readonly meters: readonly ListedMeter[];
  /** How many meters match, whatever the limit. */
  readonly total: number;
  /** From when recent counts count: the daemon's start, or later if they have given way to series. */
  readonly since: string;
}

/** Counts of one window. `events` includes the errors. */
export interface EventsAndErrors {
  readonly events: number;
  readonly errors: number;
}

export interface ApiRecent extends EventsAndErrors {
  readonly api: string | null;
  /** From 0 to 1. */
  readonly ratio: number;
}

/** `GET /v1/apis`. Its own counts, and `total`, are of all APIs that had events, whatever the limit. */
export interface ApiList extends EventsAndErrors {
  readonly apis: readonly ApiRecent[];
  readonly total: number;
  readonly since: string;
}

/** `GET /v1/history`. Each list has a count for each step, oldest first. The last step is under way until `end`. */
export interface History {
  readonly stepSeconds: number;
  readonly end: string;
  readonly since: string;
  /** The largest first. */
  readonly series: readonly {
    readonly api: string | null;
    readonly error: string | null;
    readonly counts: readonly number[];
  }[];
  /** These three are of all that match, whatever the limit. */
  readonly total: number;
  readonly events: readonly number[];
  readonly errors: readonly number[];
}

/** Several meters as one. `recent` counts the window that was asked for. */
export interface MeterSummary {
  readonly count: number;
  readonly recent: number;
  readonly firstSeen: string;
  readonly lastSeen: string | null;
}

/** `GET /v1/errors`: each API and error that has had an event, whatever further labels its meters have. */
export interface ErrorList {
  readonly errors: readonly (MeterSummary & Pick<ListedMeter, 'api' | 'error'>)[];
  /** These three are of all that match, whatever the limit. `all` is null if nothing does. */
  readonly total: number;
  readonly newInWindow: number;
  readonly all: MeterSummary | null;
  readonly since: string;
}

export interface ValueRecent extends EventsAndErrors {
  /** It is empty for the meters that lack the label. */
  readonly value: string;
}

export interface LabelSplit {
  readonly name: string;
  /** How many values had events. */
  readonly total: number;
  /** The 10 with the most errors, and among equals the most events. */
  readonly values: readonly ValueRecent[];
}

/** `GET /v1/split` */
export interface Split {
  /** `service` first, then by name. */
  readonly labels: readonly LabelSplit[];
  /** Only 32 labels are listed, and `service`. */
  readonly hasMoreLabels: boolean;
  readonly since: string;
}

/** An item of `samples` in `GET /v1/samples`: one event of a failing meter. */
export interface ListedSample extends Pick<ListedMeter, 'api' | 'error' | 'labels'> {
  readonly time: string;
  readonly sender: string | null;
  readonly traceId: string | null;
  readonly message: string | null;
}

/** The meters of one API, summed. Every `error` but `NONE` is an error. */
export interface ApiErrors {
  readonly api: string | null;
  readonly count: number;
  readonly errorCount: number;
  readonly m1Rate: number;
  readonly errorM1Rate: number;
  /** From 0 to 1, of the true counts of the last minute; null if that had no events. */
  readonly errorRatio: number | null;
}

/** A counter or a gauge has `value`. A timer has `count`, `sum`, and its quantiles or buckets. NaN is sent as null. */
export interface ListedSeries {
  readonly metric: string;
  /** The type that Prometheus sees. */
  readonly type: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly value?: number;
  readonly count?: number;
  readonly sum?: number;
  /** By the labels `quantile` and `le` of a scrape. Buckets are cumulative. */
  readonly quantiles?: Readonly<Record<string, number | null>>;
  readonly buckets?: Readonly<Record<string, number>>;
}

/** `GET /v1/series` */
export interface SeriesList {
  readonly series: readonly ListedSeries[];
  /** How many series match, whatever the limit. */
  readonly total: number;
}

/** What a `DELETE` of series or meters answers. `matched` is the answer to a dry run. */
export type RemovalReply = { readonly removed: number } | { readonly matched: number };

export interface LabelCardinality {
  readonly name: string;
  /** How many different values it has, with those of lines that found no room. A large count is an estimate. */
  readonly values: number;
  /** A few values of series that exist. */
  readonly examples: readonly string[];
}

export interface MetricCardinality {
  readonly metric: string;
  /** Without the overflow series, which do not count toward `limit`. */
  readonly series: number;
  readonly limit: number;
  /** Those with the most values first. */
  readonly labels: readonly LabelCardinality[];
  readonly hasMoreLabels?: true;
}

/** `GET /v1/cardinality` */
export interface CardinalityList {
  /** Those with the most series first. */
  readonly metrics: readonly MetricCardinality[];
  /** How many metrics match, whatever the limit. */
  readonly total: number;
}

/** Something that is costing data now, or soon will. */
export interface HealthProblem {
  readonly code:
    | 'journal_failing'
    | 'checkpoint_failing'
    | 'disk_near_full'
    | 'worker_down'
    | 'worker_restarted'
    | 'lines_refused'
    | 'requests_refused'
    | 'datagrams_dropped'
    | 'observations_dropped'
    | 'connections_refused'
    | 'producers_refused'
    | 'scrapes_refused'
    | 'relay_dropping'
    | 'reload_failed'
    | 'certificate_expiring'
    | 'remote_write_failing'
    | 'remote_write_behind'
    | 'remote_write_dropping'
    | 'counters_saturated'
    | 'series_overflowing'
    | 'series_near_limit'
    | 'memory_near_limit'
    | 'metric_near_limit'
    | 'reserve_low'
    | 'overlapping_writers'
    | 'too_many_apis'
    | 'log_lines_skipped';
  readonly message: string;
}

/** `GET /v1/health` */
export interface HealthReport {
  readonly healthy: boolean;
  readonly problems: readonly HealthProblem[];
}

/** An item of `GET /v1/rejects`. `sender`, `line` and what describes it are withheld from readers who may not see them. */
export interface Reject {
  /** ISO 8601. */
  readonly time: string;
  readonly transport: TransportName;
  readonly sender?: string | null;
  readonly reason: Reason;
  readonly message: string;
  readonly line?: string;
  /** Where in `line` the fault lies, in UTF-16 units, if that is known. It is empty where something is missing. */
  readonly fault?: { readonly start: number; readonly end: number };
  /** `line` is an excerpt of a longer one, and begins or ends with `…` on that side. */
  readonly cutBefore?: true;
  readonly cutAfter?: true;
}

/** `GET /v1/status`. Totals count from the start of the process. */
export interface Status {
  readonly version: string;
  /** RFC 3339. */
  readonly startedAt: string;
  readonly uptimeSeconds: number;
  /** Whether whoever asked may see senders, lines and samples: they are on the daemon's machine, or have logged in. */
  readonly reader: { readonly trusted: boolean };
  readonly path: 'tuned' | 'plain';
  /** `host:port` as bound, or the path of the socket file; null when off. */
  readonly listeners: Readonly<Record<TransportName, string | null>> & {
    readonly httpTls: boolean;
    readonly httpAuth: boolean;
  };
  readonly telemetryPath: string;
  /** `--web.trace-url`, in which `{traceId}` stands for an id. */
  readonly traceUrl: string | null;
  readonly problems: readonly HealthProblem[];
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

/** `GET /v1/status?brief=true` leaves out what takes a pass over all series, so that it can be asked often. */
export type BriefStatus = Omit<Status, 'topMetrics' | 'apis'>;
