import type { LineOptions } from '../../protocol/lines/interpreter.js';
import type { Settings } from './settings.js';

/** The settings that decide what a line means, for the daemon and `meterd explain` alike. */
export function lineOptionsOf(settings: Settings): LineOptions {
  return {
    tagStyles: {
      dogstatsd: settings['statsd.parse-dogstatsd-tags'],
      influxdb: settings['statsd.parse-influxdb-tags'],
      librato: settings['statsd.parse-librato-tags'],
      signalfx: settings['statsd.parse-signalfx-tags'],
    },
    eventsMetric: settings['events.metric'],
    apiLabel: settings['events.api-label'],
  };
}
