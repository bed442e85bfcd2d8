import { SettingsCommandLine } from '../config/flags.js';
import { COMMANDS } from './commands.js';

/** Returns the text of `meterd --help`. */
export function helpText(): string {
  const program = new SettingsCommandLine('meterd', { listsSettings: true })
    .usage('[options]\n       meterd COMMAND [ARG...]')
    .description('Counts API errors and StatsD metrics for Prometheus. With no command, it runs the daemon.')
    .option('--version', 'Show the version.')
    .commandsGroup('Commands, each with its own --help:')
    .helpCommand(false);
  for (const [name, summary] of COMMANDS) program.command(name).summary(summary);
  return `${program.helpInformation()}
--a.b-c is also the variable METERD_A_B_C and the key a.b-c in the config file, in that order of
precedence. Sizes are written like 1048576 or 16MiB, durations like 5ms or 1m30s, and addresses like
127.0.0.1:9125, or :9125 for every interface. An empty address turns its listener off.
statsd_exporter's other flags are accepted and ignored.
`;
}
