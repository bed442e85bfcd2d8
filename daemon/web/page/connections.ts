// The commands that connect each kind of source, with addresses that work from the reader's machine.
import type { BriefStatus } from '../../../protocol/api/web-port.js';

const EVENT = `'{"api":"Checkout","error":"CARD_DECLINED","labels":{"service":"shop"}}'`;
const STATSD_LINE = `'emails_sent:1|c|#kind:receipt'`;
const LOOPBACK = /^(127\.[\d.]+|\[::1\]|0\.0\.0\.0|(.+\.)?localhost)$/;
const EVERY_ADDRESS = ['', '0.0.0.0', '::', '[::]'];

export interface SourceGuide {
  readonly id: string;
  readonly title: string;
  readonly about: string;
  readonly command: string;
  /** What must be changed before the command works. */
  readonly obstacle?: string;
}

interface ListenerRoute {
  readonly host: string;
  readonly port: string;
  readonly obstacle?: string;
}

/** `pageHost` is the host in the reader's address bar, which is the one name known to lead to the daemon. */
export function sourceGuides(
  { listeners, reader }: Pick<BriefStatus, 'listeners' | 'reader'>,
  pageHost: string,
): SourceGuide[] {
  // A reader who comes through a container's published port says localhost, but is not on the daemon's loopback.
  const isLocal = reader.trusted && LOOPBACK.test(pageHost);
  const routeTo = (address: string | null, flag: string, usualPort: string): ListenerRoute => {
    const [, host = '', port = usualPort] = /^(.*):(\d+)$/.exec(address ?? '') ?? [];
    const advice = `meterd with --${flag}=:${port}`;
    if (address === null) return { host: pageHost, port, obstacle: `This listener is off. First start ${advice}.` };
    if (EVERY_ADDRESS.includes(host)) return { host: pageHost, port };
    if (isLocal || !LOOPBACK.test(host)) return { host, port };
    const obstacle = `This port is open only to the daemon's own machine. To send from yours, first start ${advice}.`;
    return { host: pageHost, port, obstacle };
  };
  const http = routeTo(listeners.http, 'http.listen-address', '9126');
  const udp = routeTo(listeners.udp, 'statsd.listen-udp', '9125');
  const tcp = routeTo(listeners.tcp, 'statsd.listen-tcp', '9125');
  const url = `${listeners.httpTls ? 'https' : 'http'}://${http.host}:${http.port}`;
  const ifLogin = (text: string): string => (listeners.httpAuth ? text : '');

  const overSocket = (line: string): Pick<SourceGuide, 'command' | 'obstacle'> => {
    const netcat = (flags: string, { host, port }: ListenerRoute): string =>
      `echo ${line} | nc ${flags} ${host.replace(/^\[|\]$/g, '')} ${port}`;
    if (udp.obstacle && !tcp.obstacle) return { command: netcat('-w1', tcp) };
    if (udp.obstacle && isLocal && listeners.unixgram) {
      return { command: `echo ${line} | nc -uU -w1 ${quoted(listeners.unixgram)}` };
    }
    return { command: netcat('-u -w1', udp), obstacle: udp.obstacle };
  };
  const login = ifLogin(' -H "Authorization: Bearer $TOKEN"');
  const curl = `curl ${quoted(`${url}/v1/events`)}${login} -d ${EVENT}${ifLogin('  # or -u USER for basic auth')}`;
  const plainEvent = overSocket(EVENT);
  return [
    {
      id: 'events',
      title: 'Events',
      about: 'One line of JSON for each call of an API. The error NONE is a success.',
      ...(http.obstacle && !plainEvent.obstacle ? plainEvent : { command: curl, obstacle: http.obstacle }),
    },
    {
      id: 'statsd',
      title: 'StatsD',
      about: 'Point any StatsD or DogStatsD client here. Its counters, gauges and timers appear under Series.',
      ...overSocket(STATSD_LINE),
    },
    {
      id: 'logs',
      title: 'Access logs',
      about:
        'Each request that is logged from now on is an event. The formats are combined (nginx, Apache), ecs, pino, caddy and traefik. For syslog, see --logs.listen.',
      command: [
        `meterd send --url ${quoted(url)}${ifLogin(' --token-file token')} --format combined`,
        '--label service=web --follow --state send.state',
        '/var/log/nginx/access.log',
      ].join(' \\\n  '),
      obstacle: http.obstacle,
    },
    {
      id: 'opentelemetry',
      title: 'OpenTelemetry',
      about:
        'Set these for a service that has an SDK. Its server spans become meters, and its metrics appear under Series.',
      command: [
        `export OTEL_EXPORTER_OTLP_ENDPOINT=${quoted(url)}`,
        'export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf',
        ...(listeners.httpAuth ? ['export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$TOKEN"'] : []),
        'export OTEL_SERVICE_NAME=shop OTEL_LOGS_EXPORTER=none',
      ].join('\n'),
      obstacle: http.obstacle,
    },
  ];
}

function quoted(word: string): string {
  return /^[\w:/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
