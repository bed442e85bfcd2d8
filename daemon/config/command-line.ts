import { Command, type ErrorOptions, type OptionValues } from 'commander';
import { suggestion } from './suggestion.js';
import { quoted, usageError } from './usage-error.js';

export const HELP_WIDTH = 100;

/**
 * Holds the flags and arguments of one command, which are declared with commander's methods and parsed once by `read`.
 * It never exits the process: wrong usage throws a `usage` error, and `--help` prints and throws `commander.help`.
 */
export class CommandLine extends Command {
  /** `name` is what a user types, such as `meterd send`. */
  constructor(name: string) {
    super(name);
    this.exitOverride().showSuggestionAfterError(false).helpOption('-h, --help', 'Show this text.');
    this.configureHelp({ helpWidth: HELP_WIDTH, optionTerm: ({ flags }) => flags.replace(/[<>]/g, '') });
  }

  /** Returns the flags by their names in camel case. The other arguments are then in `args`. */
  read<Flags extends OptionValues>(args: string[]): Flags {
    if (beforeTerminator(args).some((arg) => /^(--help|-h+)$/.test(arg))) this.help();
    return this.parseStrictly(args).opts<Flags>();
  }

  /** Refuses `--data.dir --native`, where commander would take the second flag as the value of the first. */
  parseStrictly(args: string[]): this {
    const takesValue = (arg: string): boolean => this.options.some(({ long, required }) => required && long === arg);
    const bare = beforeTerminator(args).find((arg, i) => takesValue(arg) && (args[i + 1] ?? '--').startsWith('--'));
    if (bare) throw usageError(`${bare} needs a value`);
    return this.parse(args, { from: 'user' });
  }

  /** Commander calls this for wrong usage. Its own message would show a mistyped flag's value, perhaps a secret. */
  override error(message: string, { code }: ErrorOptions = {}): never {
    let hint = '';
    if (code === 'commander.unknownOption') {
      const [flag, value] = message.slice(message.indexOf("'") + 1, -1).split('=');
      const known = this.options
        .flatMap(({ long }) => long ?? [])
        .concat('--help', this.name() === 'meterd' ? '--version' : []);
      if (value !== undefined && known.includes(flag)) throw usageError(`${flag} takes no value`);
      message = `unknown flag ${flag}`;
      hint = suggestion(flag, known);
    } else if (code === 'commander.excessArguments') {
      message = `unexpected argument ${quoted(this.args[this.registeredArguments.length])}`;
    }
    throw usageError(message.replace(/^error: |\.$/g, '') + (hint || `; see ${this.name()} --help`));
  }
}

/** Returns the arguments before `--`. What follows it is never a flag, even if it looks like one. */
export function beforeTerminator(args: string[]): string[] {
  return args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
}
