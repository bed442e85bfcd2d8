import { isSwitch, type SettingName, SETTING_NAMES, SETTINGS } from './setting-table.js';

const WIDTH = 100;

/** The subcommands. Each is the file of its name in daemon/cli. */
export const COMMANDS = new Map([
  ['send', 'Send files or standard input through the batching client.'],
  ['top', 'Show a live table of meters by rate.'],
  ['explain', 'Show what a line becomes, or why it is refused.'],
  ['tune', 'Sweep linger and batch size against a scratch daemon.'],
  ['journal', "Inspect or repair a stopped daemon's data directory."],
  ['service', 'Install the systemd units.'],
]);

export function helpText(): string {
  const commands = [...COMMANDS].map(([name, job]) => `  ${name.padEnd(9)}${job}\n`);
  const flags = SETTING_NAMES.map((name) => `  ${synopsis(name)}\n${wrap(description(name), '      ')}`);
  return `meterd counts API errors and StatsD metrics for Prometheus.

Usage: meterd [FLAG...]           Run the daemon.
       meterd COMMAND [ARG...]    Each command has its own --help.

Commands:
${commands.join('')}
Flags:
  -h, --help
      Show this text.
  --version
      Show the version.
${flags.join('')}
--a.b-c is also the variable METERD_A_B_C and the key a.b-c in the config file, in that order of
precedence. Sizes are written like 1048576 or 16MiB, durations like 5ms or 1m30s, and addresses like
127.0.0.1:9125, or :9125 for every interface. An empty address turns its listener off.
statsd_exporter's other flags are accepted and ignored.
`;
}

/** A config file that sets nothing. Taking the `#` from the front of a setting's line makes it count. */
export function settingsTemplate(): string {
  const entries = SETTING_NAMES.filter((name) => !SETTINGS[name].only).map((name) => {
    const { default: text, computed } = SETTINGS[name];
    const value = /^[\w/{]/.test(text) ? text : `"${text}"`;
    return `\n${wrap(description(name, computed !== undefined), '# ')}#${name}: ${value}\n`;
  });
  return `# Settings for meterd. To change one, remove the # before its name. Flags and METERD_* variables win
# over this file. A relative path starts at this file's folder.
# Check it with: meterd --check-config --config.file=THIS_FILE
${entries.join('')}`;
}

function synopsis(name: SettingName): string {
  if (!isSwitch(name)) return `--${name}=${SETTINGS[name].type.placeholder}`;
  return SETTINGS[name].default === 'true' ? `--[no-]${name}` : `--${name}`;
}

function description(name: SettingName, withDefault = true): string {
  const { help, default: text, computed, reloadable } = SETTINGS[name];
  const shown = computed?.description ?? (isSwitch(name) ? text === 'true' && 'on' : text);
  return `${help}${reloadable ? ' A reload changes it.' : ''}${withDefault && shown ? ` Default: ${shown}` : ''}`;
}

function wrap(text: string, indent: string): string {
  const lines = text.match(new RegExp(`\\S.{0,${WIDTH - indent.length - 1}}(?= |$)`, 'g')) ?? [];
  return lines.map((line) => `${indent}${line}\n`).join('');
}
