import { Option, type ParseOptionsResult } from 'commander';
import { beforeTerminator, CommandLine } from './command-line.js';
import { describeSetting, findSetting, type Given, isSwitch, namesFor } from './setting-table.js';
import { readTextFile } from './text-file.js';
import { quoted, usageError } from './usage-error.js';

/**
 * A command line that takes every setting as a flag, in statsd_exporter's spellings. Commander lacks two of them:
 * `--switch=false`, and `@FILE` for the flags in a file.
 */
export class SettingsCommandLine extends CommandLine {
  /** The settings that were read, in order and with repeats. */
  readonly given: Given[] = [];
  /** These say which arguments are flags and which name a file of flags, before and after `--`. */
  patterns: { flag: RegExp; file?: RegExp; fileAfterTerminator?: RegExp } = {
    flag: /^-./s,
    file: /^@/,
    fileAfterTerminator: /^@/,
  };

  constructor(name: string, { listsSettings = false } = {}) {
    super(name);
    // This makes commander stop at each argument that it does not know, so that a file's flags keep their place.
    this.passThroughOptions();
    for (const name of namesFor('flag')) {
      const setting = listsSettings ? findSetting(name) : undefined;
      const flags = isSwitch(name) ? `--${name}` : `--${name} <${setting?.type.placeholder ?? 'VALUE'}>`;
      const option = new Option(flags, setting && describeSetting(setting)).hideHelp(!setting);
      option.flags = setting?.default === 'true' ? `--[no-]${name}` : flags.replace(' ', '=');
      this.addSetting(name, option, 'true');
      if (isSwitch(name)) this.addSetting(name, new Option(`--no-${name}`).hideHelp(), 'false');
    }
  }

  override parseOptions(args: string[]): ParseOptionsResult {
    const operands: string[] = [];
    const flags = beforeTerminator(args);
    for (let rest = flags; rest.length > 0;) {
      const parsed = super.parseOptions(rest);
      const [arg, ...after] = [...parsed.operands, ...parsed.unknown];
      if (arg === undefined) break;
      const [, name = '', text] = /^--([^=]*)=(.*)$/s.exec(arg) ?? [];
      if (isSwitch(name)) this.given.push({ name, text, where: `--${name}` });
      else if (this.patterns.file?.test(arg)) this.readFlagFile(arg.slice(1));
      else if (this.patterns.flag.test(arg)) return { operands, unknown: [arg] };
      else operands.push(this.checkOperand(arg, flags[flags.length - after.length - 2]));
      rest = after;
    }
    for (const arg of args.slice(flags.length + 1)) {
      if (this.patterns.fileAfterTerminator?.test(arg)) this.readFlagFile(arg.slice(1));
      else operands.push(arg);
    }
    return { operands, unknown: [] };
  }

  private addSetting(name: string, option: Option, switchText: string): void {
    this.addOption(option).on(`option:${option.name()}`, (text: string = switchText) => {
      this.given.push({ name, text, where: option.long! });
    });
  }

  private checkOperand(arg: string, previous = ''): string {
    if (this.registeredArguments.length > 0 || !isSwitch(previous.slice(2))) return arg;
    throw usageError(`unexpected argument ${quoted(arg)}; write ${previous} or --no-${previous.slice(2)}`);
  }

  /** The file has one argument on each line. It may hold only settings, and may not name another file. */
  private readFlagFile(path: string): void {
    const lines = readTextFile(path, 'file of flags').split('\n');
    const args = lines.map((line) => line.trim()).filter((line) => line !== '' && !line.startsWith('#'));
    const file = new SettingsCommandLine('meterd').helpOption(false);
    file.patterns = { flag: file.patterns.flag };
    this.given.push(...file.parseStrictly(args).given);
  }
}

/** Returns the settings among the daemon's arguments. It never prints or exits, because a reload calls it too. */
export function readFlags(args: string[]): Given[] {
  return new SettingsCommandLine('meterd').helpOption(false).parseStrictly(args).given;
}
