import { createRequire } from 'node:module';
import { findSetting, type Given, namesFor, type Setting, SETTING_NAMES, SETTINGS, UNNEEDED } from './setting-table.js';
import { readTextFile } from './text-file.js';
import { quoted, usageError } from './usage-error.js';
import { labels, url, type ValueType } from './value-types.js';
import { readVariables } from './variables.js';

/** The keys are flag names. Sizes are in bytes, durations in ms. An unset address is null, and a path or URL ''. */
export type Settings = {
  [Name in keyof typeof SETTINGS]: (typeof SETTINGS)[Name] extends Setting<infer T> ? T : never;
};

/** These settings change on a reload, without a restart. */
export const RELOADABLE: readonly (keyof Settings)[] = SETTING_NAMES.filter((name) => SETTINGS[name].reloadable);

/** `notes` are warnings to be logged once. */
export interface LoadedSettings {
  settings: Settings;
  notes: string[];
}

/** Returns the settings for the daemon's command line. */
export function loadSettings(args: string[], env = process.env): LoadedSettings {
  // Commander stays in memory once loaded. A daemon whose flags are all `--name=value` has nothing for it to parse.
  const flags = args.map((arg): Given => {
    const [, name, text] = /^--([^=]+)=(.*)$/s.exec(arg) ?? [];
    return { name, text, where: `--${name}` };
  });
  if (flags.every(({ name }) => namesFor('flag').includes(name))) return resolveSettings(flags, env);
  const { readFlags } = createRequire(__filename)('./flags.js') as typeof import('./flags.js');
  return resolveSettings(readFlags(args), env);
}

/** Flags win over variables, and those over the file. Any invalid value, even an overridden one, is a `usage` error. */
export function resolveSettings(flags: Given[], env = process.env): LoadedSettings {
  const { given: variables, notes } = readVariables(env);
  const overrides = [...variables, ...flags];
  const file = overrides.findLast(({ name }) => name === 'config.file')?.text;

  const values: Record<string, unknown> = {};
  const unneeded = new Map<string, string>();
  for (const given of [...(file ? readSettingsFile(file) : []), ...overrides]) {
    const { name, where } = given;
    const type = findSetting(name)?.type;
    if (!type) unneeded.set(name, `${where} is not needed and is ignored: ${UNNEEDED.get(name)}`);
    else if (type === labels) values[name] = { ...(values[name] as object), ...parse(given, labels) };
    else if (type.isList) values[name] = [...new Set([values[name] ?? [], parse(given, type)].flat())];
    else values[name] = parse(given, type);
  }
  for (const name of SETTING_NAMES) {
    const { type, computed, default: text } = SETTINGS[name];
    if (!(name in values)) values[name] = computed ? computed.value(env) : type.parse(text);
  }

  const settings = values as Settings;
  if (settings['remote-write.config.file'] && !settings['remote-write.url']) {
    notes.push('remote-write.config.file has no effect without remote-write.url');
  }
  return { settings, notes: [...notes, ...unneeded.values()] };
}

function readSettingsFile(path: string): Given[] {
  const text = readTextFile(path, 'config file');
  // The file that `service install` writes has only comments, which is no reason to load the YAML parser.
  if (!/^[ \t]*[^#\s]/m.test(text)) return [];
  const { parseSettingsFile } = createRequire(__filename)('./settings-file.js') as typeof import('./settings-file.js');
  return parseSettingsFile(text, path);
}

function parse<T>({ text, where }: Given, type: ValueType<T>): T {
  const value = type.parse(text);
  if (value !== undefined) return value;
  // A URL that does not parse is not quoted, because any part of it could be the password.
  throw usageError(`${where} must be ${type.expected}${(type as unknown) === url ? '' : `, not ${quoted(text)}`}`);
}
