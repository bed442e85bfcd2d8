// Reads the commands and their flags out of the built program, so that the manual and completions cannot drift from it.
import { COMMANDS } from '../../dist/daemon/cli/commands.js';
import { CommandLine } from '../../dist/daemon/config/command-line.js';
import { SettingsCommandLine } from '../../dist/daemon/config/flags.js';

/** The defaults of these flags depend on the machine, so the builder's would mislead. */
const LOCAL_DEFAULTS = new Set(['meterd tune --workers', 'meterd tune --scratch-dir']);

/** Returns the daemon and the other commands. `actions` are the words that may follow a command's name. */
export async function describeCommands() {
  const program = new SettingsCommandLine('meterd', { listsSettings: true }).option('--version', 'Show the version.');
  const commands = [];
  for (const [name, summary] of COMMANDS) {
    const line = await commandLineOf(name);
    commands.push({
      name,
      summary,
      usage: line.usage(),
      description: line.description(),
      actions: /^[a-z|]+/.exec(line.usage())?.[0].split('|') ?? [],
      flags: flagsOf(line),
      takesSettings: line instanceof SettingsCommandLine,
    });
  }
  return { daemon: { flags: flagsOf(program) }, commands };
}

/** A command declares its flags as it starts to run, so it is started, and stopped where it would read them. */
async function commandLineOf(name) {
  const { run } = await import(`../../dist/daemon/cli/${name}.js`);
  const { read } = CommandLine.prototype;
  CommandLine.prototype.read = function () {
    throw this;
  };
  try {
    await run(['--help']);
  } catch (thrown) {
    if (thrown instanceof CommandLine) return thrown;
    throw thrown;
  } finally {
    CommandLine.prototype.read = read;
  }
  throw new Error(`meterd ${name} does not read its flags with a CommandLine`);
}

/** A flag's `term` is as `--help` shows it, and its `names` are the spellings to complete. */
function flagsOf(line) {
  return line
    .createHelp()
    .visibleOptions(line)
    .map(({ long, flags, description, defaultValue }) => {
      const value = /<(.*)>/.exec(flags)?.[1];
      const hasDefault = typeof defaultValue === 'string' && !LOCAL_DEFAULTS.has(`${line.name()} ${long}`);
      return {
        term: flags.replace(/[<>]/g, ''),
        names: flags.startsWith('--[no-]') ? [long, long.replace('--', '--no-')] : [long],
        description: hasDefault && defaultValue ? `${description} Default: ${defaultValue}` : description,
        value,
        choices: /^[a-z]+(\|[a-z]+)+$/.test(value ?? '') ? value.split('|') : [],
        takesPath: ['PATH', 'FILE', 'DIR'].includes(value),
      };
    });
}
