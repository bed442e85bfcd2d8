import type { Label } from '../model/row.js';

/** The API of a request that cannot be read, or that may not make an API of its own. */
export const OTHER_API = '(other)';
/** How many APIs one service may get from paths and plain names. */
export const MAX_GUESSED_APIS = 1000;

/** What a log line, a span or a server tells of one request. An empty text counts as absent. */
export interface ServedRequest {
  // The first of `api`, `rpcMethod`, `route`, `path` and `name` that is there gives the API.
  /** It is taken as it is. */
  readonly api?: string;
  readonly rpcMethod?: string;
  /** Only where it is sent apart from the method. */
  readonly rpcService?: string;
  /** The HTTP method, in any letter case. */
  readonly method?: string;
  /** The server's own pattern, such as `/orders/:id`. */
  readonly route?: string;
  /** It may have a query, or be a whole URL. */
  readonly path?: string;
  /** A name that may hold ids, such as a span's. It counts among the guessed APIs of its service. */
  readonly name?: string;

  /** An error's code or type. A message, `Error` or `_OTHER` only marks the request as failed, and a number is ignored. */
  readonly errorName?: string;
  readonly isAborted?: boolean;
  /** A number or a name. */
  readonly grpcStatus?: number | string;
  /** The HTTP status. */
  readonly status?: number;
  readonly isFailed?: boolean;

  /** It wins over a `service` in `labels`. */
  readonly service?: string;
  /** Their names are escaped, and no value is empty. Of two with one name, the later wins. */
  readonly labels?: readonly Label[];
  /** For how many requests this one stands. The default is 1, and 0 only makes the meter. */
  readonly weight?: number;
  /** A reader sets it only if the duration is to be recorded. */
  readonly durationSeconds?: number;
  /** Neither of these is a label. */
  readonly traceId?: string;
  readonly message?: string;
}

/** The settings that name requests. They are plain data, so that they can be posted to a worker. */
export interface RequestRules {
  readonly routes: readonly string[];
  readonly minErrorStatus: number;
  /** Whether spans and built-in log formats give durations. */
  readonly hasDurations: boolean;
}

export const DEFAULT_REQUEST_RULES: RequestRules = { routes: [], minErrorStatus: 400, hasDurations: false };
