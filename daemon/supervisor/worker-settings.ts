import { messageOf, MeterdError } from '../../protocol/model/error.js';
import type { WorkerSettings } from '../../workers/messages/task.js';
import { lineOptionsOf } from '../config/configuration.js';
import type { Settings } from '../config/settings.js';
import { resolveHost } from './listeners.js';

/** How long after a start a stored metric keeps its name against conflicting lines, without being written. */
const SETTLE_SECONDS = 300;

/** The part of the settings that workers need. Their limits on connections are known only once the sockets are open. */
export async function workerSettingsOf(
  settings: Settings,
  isNative: boolean,
): Promise<Omit<WorkerSettings, 'connections'>> {
  const relay = settings['statsd.relay.address'];
  const relayHost =
    relay &&
    (await resolveHost(relay.host || '127.0.0.1').catch((cause) => {
      throw new MeterdError('bad_relay', `cannot find the host of --statsd.relay.address: ${messageOf(cause)}`, {
        cause,
      });
    }));
  return {
    lines: lineOptionsOf(settings),
    keepsSamples: settings['events.samples'],
    isNative,
    isDurable: settings['data.dir'] !== '',
    readBufferBytes: settings['statsd.read-buffer'],
    maxRequestBytes: settings['http.max-request-size'],
    maxBytesInFlight: Math.max(settings['limits.max-bytes-in-flight'], settings['http.max-request-size']),
    requestTimeoutMs: settings['http.request-timeout'],
    tcpIdleTimeoutMs: settings['statsd.tcp-idle-timeout'],
    relay: relayHost
      ? { host: relayHost, port: relay.port, packetBytes: settings['statsd.relay.packet-length'] }
      : undefined,
    settledAtSeconds: process.uptime() + SETTLE_SECONDS,
  };
}
