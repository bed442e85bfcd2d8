import { isatty } from 'node:tty';
import * as types from './value-types.js';
import { DEFAULT_API_LABEL, DEFAULT_EVENTS_METRIC } from '../../protocol/model/names.js';
import { usableCores } from './cores.js';

export interface Setting<T = unknown> {
  type: types.ValueType<T>;
  /** This is written as a user would write it. With `computed`, it is only the example in the config template. */
  default: string;
  /** A default that depends on the machine has a description for `--help`, and a function that gives its value. */
  computed?: { description: string; value(env: NodeJS.ProcessEnv): T };
  help: string;
  /** If true, a reload applies a new value. Other settings need a restart. */
  reloadable?: boolean;
  /** If this is set, the setting can be given only in these ways, and not in the config file. */
  only?: readonly ('flag' | 'variable')[];
}

function setting<T>(
  type: types.ValueType<T>,
  defaultText: string,
  help: string,
  more?: Pick<Setting<NoInfer<T>>, 'computed' | 'reloadable' | 'only'>,
): Setting<T> {
  return { type, default: defaultText, help, ...more };
}

const { boolean, duration, integer, listenAddress, oneOf, path, size } = types;
const [KiB, MiB, GiB] = [2 ** 10, 2 ** 20, 2 ** 30];
const MAX_DEFAULT_WORKERS = 8;
const reloadable = { reloadable: true };
const seriesCount = integer(1, 10_000_000);
const ttl = duration(0, Infinity);
/** An append buffer starts at 512 KiB, so a lower limit would keep none. */
const appendBufferSize = size(512 * KiB + 1, 2 * GiB);

/** Every setting, once. Flags, variables, the file, `--help` and the file's template are all made from this. */
// prettier-ignore
export const SETTINGS = {
  'config.file': setting(path, '', 'A YAML file of settings.', { only: ['flag', 'variable'] }),
  'check-config': setting(boolean, 'false', 'Check the settings and the files that they name, then exit.', {
    only: ['flag'],
  }),
  workers: setting(integer(1, 64), '2', 'Threads that receive and count.', {
    computed: {
      description: `usable cores, at most ${MAX_DEFAULT_WORKERS}`,
      value: () => Math.min(usableCores(), MAX_DEFAULT_WORKERS),
    },
  }),
  native: setting(boolean, 'true', 'Use the tuned system calls where there are any. Off means plain Node sockets.'),

  'statsd.listen-udp': setting(listenAddress, ':9125', 'Where to receive lines over UDP.'),
  'statsd.listen-tcp': setting(listenAddress, ':9125', 'Where to receive lines over TCP.'),
  'statsd.listen-unixgram': setting(types.socketPath, '', 'A Unix datagram socket to receive lines on.'),
  'statsd.listen-unixstream': setting(types.socketPath, '', "A Unix stream socket to receive DogStatsD's packets on."),
  'statsd.unixsocket-mode': setting(types.fileMode, '755', 'Permissions of those sockets. A sender needs to write.'),
  'statsd.read-buffer': setting(size(0, GiB), '8MiB',
    "The kernel's queue for each datagram socket. 0 keeps the kernel's default."),
  'statsd.tcp-idle-timeout': setting(duration(0), '1h', 'Close a connection that is silent this long. 0s is never.'),
  'statsd.mapping-config': setting(path, '', "A mapping file in statsd_exporter's format. A reload reads it again."),
  'statsd.ttl': setting(ttl, '0s', 'Forget a series that is silent this long, unless its rule has a ttl. 0s is never.'),
  'statsd.parse-dogstatsd-tags': setting(boolean, 'true', 'Read tags like name:1|c|#tag:value.'),
  'statsd.parse-influxdb-tags': setting(boolean, 'true', 'Read tags like name,tag=value:1|c.'),
  'statsd.parse-librato-tags': setting(boolean, 'true', 'Read tags like name#tag=value:1|c.'),
  'statsd.parse-signalfx-tags': setting(boolean, 'true', 'Read tags like name[tag=value]:1|c.'),
  'statsd.parse-graphite-tags': setting(boolean, 'false', 'Read tags like name;tag=value:1|c.'),
  'statsd.dialect': setting(oneOf('exporter', 'dogstatsd'), 'exporter',
    "Read lines as statsd_exporter does, or as Datadog's clients mean them."),
  'statsd.relay.address': setting(types.targetAddress, '', 'Also forward StatsD lines to this UDP address.'),
  'statsd.relay.packet-length': setting(size(1, 65_507), '1400', 'The largest datagram that the relay sends.'),

  'http.listen-address': setting(listenAddress, '127.0.0.1:9126', 'Where to receive events over HTTP.'),
  'http.max-request-size': setting(size(KiB, GiB), '16MiB', 'The largest request body, after decompression.'),
  'http.request-timeout': setting(duration(1), '30s',
    'How long a client may take to send a request, or stall in reading a reply, on both HTTP ports.'),
  'http.token-file': setting(path, '', 'A file with the bearer token that ingestion needs. A reload reads it again.'),
  'http.config.file': setting(path, '', "TLS and basic auth for ingestion, in the exporters' web config format."),

  'otlp.listen-grpc': setting(listenAddress, '', "Where to receive OTLP over gRPC, with the HTTP port's token and TLS."),
  'otlp.meters-from': setting(types.meterSources, 'spans',
    'What gives meters: spans, metrics or none. SERVICE=metrics sets it for one service. It repeats.', reloadable),
  'otlp.resource-label': setting(types.attributeKeys, '', 'Make a label of this resource attribute. It repeats.'),
  'otlp.stream-ttl': setting(duration(1), '1h', 'Forget the last point of a stream that is silent this long.'),

  'web.listen-address': setting(listenAddress, ':9102', 'Where to serve scrapes, the status page and the API.'),
  'web.telemetry-path': setting(types.route, '/metrics', 'The path that Prometheus scrapes.'),
  'web.config.file': setting(path, '', "TLS and basic auth for the web port, in the exporters' web config format."),
  'web.enable-lifecycle': setting(boolean, 'false', 'Allow POST or PUT to /-/reload and /-/quit.'),
  'web.enable-admin-api': setting(boolean, 'false', 'Allow the DELETE routes.', reloadable),
  'web.trace-url': setting(types.traceUrl, '',
    'Make trace ids on the status page links, like https://traces.example/{traceId}.'),
  'web.zero-first': setting(duration(0), '2m',
    'How long a new series may read 0 to Prometheus, so that increase() sees its first event. 0s is off.'),

  'events.metric': setting(types.metricName, DEFAULT_EVENTS_METRIC, 'The metric that JSON events count in.'),
  'events.api-label': setting(types.labelName('error'), DEFAULT_API_LABEL, "The label that holds an event's API."),
  'events.ttl': setting(ttl, '0s', 'Forget a meter that is silent this long. 0s is never.'),
  'events.route': setting(types.routePatterns, '',
    'A route for the paths in logs and spans, like /users/:name or /static/*. Repeat it for more.', reloadable),
  'events.min-error-status': setting(integer(100, 1000), '400', 'The lowest HTTP status that is an error.'),
  'events.durations': setting(boolean, 'false', 'Record api_duration_seconds from spans and built-in log formats.'),
  'events.samples': setting(boolean, 'true', 'Keep a few events of each error as samples, and show exemplars.'),
  'events.keep-messages': setting(boolean, 'false', "Keep the first 256 bytes of a sample's message, which may be private."),

  'logs.listen': setting(types.logListeners, '',
    'Receive a log over UDP and TCP, bare or as syslog, like combined=127.0.0.1:5140. Repeat it for more.'),
  'logs.config': setting(path, '', 'A YAML file of your own log formats.', reloadable),

  'labels.drop': setting(types.labelNames, '', 'Remove this label from every line. Repeat it, or use commas.', reloadable),
  'relabel.config': setting(path, '', "A file of Prometheus' relabel rules, for every line.", reloadable),

  'limits.max-series': setting(seriesCount, '1000000', 'Series in all.'),
  'limits.max-series-per-metric': setting(seriesCount, '100000', 'Series of one metric.'),
  'limits.max-memory': setting(size(MiB, 16 * GiB), '1GiB', 'Memory for series. Reaching it acts as a series limit.'),
  'limits.max-connections': setting(integer(1, 1_000_000), '4096', 'Open connections, for each listener.'),
  'limits.max-bytes-in-flight': setting(size(KiB, 16 * GiB), '64MiB',
    'HTTP request bodies held at once. It is raised to the largest request size if that is more.'),
  'limits.max-producers': setting(integer(1, 1_000_000), '10000', 'Producers that are remembered.'),
  'limits.producer-silence': setting(duration(1000), '10m',
    'At the limit on producers, one that has been silent for this long gives way to a new one.'),
  'limits.max-scrapes': setting(integer(1, 1024), '16', 'Scrapes served at once.'),
  'limits.worker-stall': setting(duration(100), '30s', 'Replace a worker that makes no progress for this long.'),

  'data.dir': setting(path, '/var/lib/meterd', 'Where the journal is kept. "" keeps everything in memory.', {
    computed: {
      description: '$STATE_DIRECTORY, else ./meterd-data',
      // systemd joins several directories with colons.
      value: (env) => env.STATE_DIRECTORY?.split(':')[0] || './meterd-data',
    },
  }),
  'journal.interval': setting(duration(1), '1s',
    'The longest that an event without acknowledgement waits for the disk.', reloadable),
  'journal.linger': setting(duration(0, 60_000), '0ms', 'How long a commit waits for more batches.', reloadable),
  'journal.append.max-buffer-size': setting(appendBufferSize, '1048588',
    'The largest append buffer that the journal keeps for reuse.', reloadable),

  'remote-write.url': setting(types.url, '', 'Push to this Prometheus remote write endpoint.'),
  'remote-write.interval': setting(duration(1), '15s', 'The time between pushes.'),
  'remote-write.label': setting(types.labels, '{ job: meterd }', 'A label for every pushed series. Repeat it for more.', {
    computed: { description: 'job=meterd, instance=HOSTNAME:WEBPORT', value: () => ({}) },
  }),
  'remote-write.config.file': setting(path, '',
    "Authentication, TLS and headers, with the keys of Prometheus' remote_write."),
  'remote-write.append.max-buffer-size': setting(appendBufferSize, '1048588',
    'The largest append buffer that remote write keeps for reuse.', reloadable),

  'log.level': setting(oneOf('debug', 'info', 'warn', 'error'), 'info', 'The least severe level to log.', reloadable),
  'log.format': setting(oneOf('json', 'logfmt', 'pretty'), 'json', 'The form of a log line.', {
    computed: { description: 'pretty on a terminal, else json', value: () => (isatty(2) ? 'pretty' : 'json') },
  }),
};

export type SettingName = keyof typeof SETTINGS;
export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

const CACHE = 'the scanner sizes its tables';
const QUEUE = 'lines are counted as they arrive, with no queue in between';
const REFUSALS = 'the log of refused lines has a fixed limit; /v1/rejects lists the latest';

/** These flags of statsd_exporter have no meaning here. They are accepted, and the reason is logged. */
export const UNNEEDED: ReadonlyMap<string, string> = new Map([
  ['statsd.cache-size', CACHE],
  ['statsd.cache-type', CACHE],
  ['statsd.event-queue-size', QUEUE],
  ['statsd.event-flush-threshold', QUEUE],
  ['statsd.event-flush-interval', QUEUE],
  ['statsd.udp-packet-queue-size', 'datagrams wait in the kernel; see --statsd.read-buffer'],
  ['statsd.malformed-log-per-minute', REFUSALS],
  ['statsd.malformed-log-interval', REFUSALS],
  ['debug.dump-fsm', '"meterd explain" shows how a line is mapped'],
  ['web.systemd-socket', 'sockets from systemd are always used'],
]);

export function findSetting(name: string): Setting | undefined {
  return Object.hasOwn(SETTINGS, name) ? SETTINGS[name as SettingName] : undefined;
}

/** Returns a setting's description for `--help` and for the template of the config file. */
export function describeSetting(
  { type, help, default: text, computed, reloadable }: Setting,
  withDefault = true,
): string {
  const shown = computed?.description ?? (type === boolean ? text === 'true' && 'on' : text);
  return `${help}${reloadable ? ' A reload changes it.' : ''}${withDefault && shown ? ` Default: ${shown}` : ''}`;
}

/** Returns whether the flag is a switch, which takes no value from the next argument. */
export function isSwitch(name: string): boolean {
  return findSetting(name)?.type === boolean || name === 'web.systemd-socket';
}

/** Returns the names that `source` may set, including the ignored ones of statsd_exporter. */
export function namesFor(source: 'flag' | 'variable' | 'file'): string[] {
  const names = SETTING_NAMES.filter((name) => SETTINGS[name].only?.some((only) => only === source) ?? true);
  return [...names, ...UNNEEDED.keys()];
}

/** This is a setting's value as a user gave it, before it is checked. */
export interface Given {
  name: string;
  text: string;
  /** Errors name the value by this text: `--workers`, `METERD_WORKERS` or `meterd.yml:3: workers`. */
  where: string;
}
