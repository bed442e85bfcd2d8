import type { LineOptions } from '../../protocol/lines/interpreter.js';
import type { LogFormats } from '../../protocol/logs/format.js';
import type { MappingConfig } from '../../protocol/mapping/config.js';
import type { LabelRulesConfig } from '../../protocol/relabel/config.js';
import type { RequestRules } from '../../protocol/request/request.js';
import type { Access, Mapping } from '../../workers/messages/task.js';
import type { WebSecurity } from '../../workers/net/security.js';
import { loadLabelRules } from './label-rules.js';
import { loadLogFormats } from './log-formats.js';
import { loadMapping } from './mapping-file.js';
import type { RemoteWriteConfig } from './remote-write-config.js';
import { loadRemoteWriteConfig } from './remote-write-loader.js';
import { loadSettings, RELOADABLE, type Settings } from './settings.js';
import { usageError } from './usage-error.js';
import { loadToken, loadWebConfig } from './web-config.js';

/** A configuration holds the settings, and the contents of the files that they name. */
export interface Configuration {
  readonly settings: Settings;
  readonly mapping: MappingConfig;
  readonly labelRules: LabelRulesConfig;
  readonly logFormats: LogFormats;
  readonly ingestAccess: Access;
  readonly webSecurity: WebSecurity;
  readonly remoteWrite: RemoteWriteConfig;
  /** The caller logs these. */
  readonly warnings: readonly string[];
}

export function loadConfiguration(args: string[]): Configuration {
  const { settings, notes } = loadSettings(args);
  return { ...loadFiles(settings, notes), remoteWrite: loadRemoteWriteConfig(settings['remote-write.config.file']) };
}

/** Reads everything again, but takes only what can change while the daemon runs. Throws if anything is invalid. */
export function reloadConfiguration(args: string[], current: Configuration): Configuration {
  const { settings: read } = loadSettings(args);
  const changed = (Object.keys(read) as (keyof Settings)[]).filter((name) => {
    return JSON.stringify(read[name]) !== JSON.stringify(current.settings[name]);
  });
  const taken = changed.filter((name) => RELOADABLE.includes(name)).map((name) => [name, read[name]] as const);
  const notes = changed.filter((name) => !RELOADABLE.includes(name)).map((name) => `the new ${name} needs a restart`);
  const next = { ...current, ...loadFiles({ ...current.settings, ...Object.fromEntries(taken) }, notes, current) };
  const tlsPorts = (of: Configuration): string => [!!of.webSecurity.tls, !!of.ingestAccess.security.tls].join();
  if (tlsPorts(next) !== tlsPorts(current)) throw usageError('turning TLS on or off needs a restart');
  return next;
}

export function lineOptionsOf(settings: Settings): LineOptions {
  return {
    eventsMetric: settings['events.metric'],
    apiLabel: settings['events.api-label'],
    keepsMessages: settings['events.samples'] && settings['events.keep-messages'],
    tagStyles: {
      dogstatsd: settings['statsd.parse-dogstatsd-tags'],
      influxdb: settings['statsd.parse-influxdb-tags'],
      librato: settings['statsd.parse-librato-tags'],
      signalfx: settings['statsd.parse-signalfx-tags'],
      graphite: settings['statsd.parse-graphite-tags'],
    },
    dialect: settings['statsd.dialect'],
  };
}

export function requestRulesOf(settings: Settings): RequestRules {
  return {
    routes: settings['events.route'],
    minErrorStatus: settings['events.min-error-status'],
    hasDurations: settings['events.durations'],
  };
}

/** Returns all the rules that workers take anew at a reload. */
export function rulesOf({ mapping, labelRules, logFormats, settings }: Configuration): Omit<Mapping, 'version'> {
  const otlpRules = { meterSources: settings['otlp.meters-from'], resourceLabels: settings['otlp.resource-label'] };
  return { config: mapping, labelRules, logFormats, otlpRules, requestRules: requestRulesOf(settings) };
}

/** Returns the fields by which the log tells what was loaded. Label rules are left out where there are none. */
export function ruleCountsOf({ mapping, labelRules }: Configuration): Record<string, number | string> {
  const { rules, droppedLabels } = labelRules;
  return {
    rules: mapping.rules.length,
    ...(rules.length > 0 && { relabelRules: rules.length }),
    ...(droppedLabels.length > 0 && { droppedLabels: droppedLabels.join() }),
  };
}

function loadFiles(settings: Settings, notes: string[], before?: Configuration): Omit<Configuration, 'remoteWrite'> {
  const { config, warnings } = loadMapping(settings['statsd.mapping-config']);
  const labelRules = loadLabelRules(settings);
  const loadSecurity = (name: `${'http' | 'web'}.config.file`): WebSecurity => {
    const security = loadWebConfig(settings[name]);
    // An empty file is valid, but may be left by a failed deployment, and the port would be open to all.
    if (settings[name] !== '' && !security.tls && Object.keys(security.users).length === 0) {
      notes.push(`${name} sets neither TLS nor users`);
    }
    return security;
  };
  return {
    settings,
    mapping: config,
    labelRules: labelRules.config,
    logFormats: loadLogFormats(settings, before?.logFormats),
    ingestAccess: { security: loadSecurity('http.config.file'), token: loadToken(settings['http.token-file']) },
    webSecurity: loadSecurity('web.config.file'),
    warnings: [...notes, ...warnings, ...labelRules.warnings],
  };
}
