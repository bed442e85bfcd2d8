import { parseArgs } from 'node:util';
import { type Given, isSwitch, namesFor } from './setting-table.js';
import { suggestion } from './suggestion.js';
import { readTextFile } from './text-file.js';
import { quoted, usageError } from './usage-error.js';

const NAMES = namesFor('flag');
const NEGATIONS = NAMES.filter(isSwitch).map((name) => `no-${name}`);
const OPTIONS = Object.fromEntries(
  NAMES.map((name) => [name, { type: isSwitch(name) ? 'boolean' : 'string' } as const]),
);

/** The settings on a command line, in order. As in statsd_exporter, `@FILE` stands for that file's lines. */
export function readFlags(args: string[], inFile = false): Given[] {
  // Strict parsing knows neither `--no-x` on Node 20 nor `--x=false`, and suggests nothing.
  const { tokens } = parseArgs({ args, options: OPTIONS, strict: false, tokens: true });
  return tokens.flatMap((token): Given[] => {
    if (token.kind === 'option-terminator') return [];
    if (token.kind === 'positional') {
      if (token.value.startsWith('@') && !inFile) return readFlags(linesOf(token.value.slice(1)), true);
      const before = args[token.index - 1] ?? '';
      const hint = isSwitch(before.slice(2)) ? `write ${before} or --no-${before.slice(2)}` : 'see meterd --help';
      throw usageError(`unexpected argument ${quoted(token.value)}; ${hint}`);
    }
    const { name, rawName: where, value, inlineValue } = token;
    if (NEGATIONS.includes(name)) {
      if (value !== undefined) throw usageError(`${where} takes no value`);
      return [{ name: name.slice('no-'.length), text: 'false', where }];
    }
    if (!NAMES.includes(name)) throw unknownFlag(args[token.index].split('=')[0]);
    if (isSwitch(name)) return [{ name, text: value ?? 'true', where }];
    if (value === undefined || (!inlineValue && value.startsWith('--'))) throw usageError(`${where} needs a value`);
    return [{ name, text: value, where }];
  });
}

/** Whether the argument after `arg` is its value. For commands that take other arguments among the daemon's flags. */
export function takesNextArgument(arg: string): boolean {
  return /^--(?!no-)[^=]+$/.test(arg) && !isSwitch(arg.slice(2));
}

function unknownFlag(flag: string): Error {
  const hint = suggestion(flag, [...NAMES, ...NEGATIONS, 'help', 'version'], '--');
  return usageError(`unknown flag ${flag}${hint || '; see meterd --help'}`);
}

function linesOf(path: string): string[] {
  const lines = readTextFile(path, 'file of flags').split('\n');
  return lines.map((line) => line.trim()).filter((line) => line !== '' && !line.startsWith('#'));
}
