import { availableParallelism, tmpdir } from 'node:os';
import { parseArgs } from 'node:util';
import { parseDecimal } from '../../../protocol/model/decimal.js';
import { parseDuration, parseSize } from '../../../protocol/model/units.js';
import { quoted, usageError } from '../../config/usage-error.js';

export const HELP = `Usage: meterd tune [flags]

Starts a scratch daemon on loopback and sends it your load with each linger and batch size in turn.
Prints what each costs, recommends one, and writes a plot. No running daemon is touched.

  --rate N             Events a second, from all producers together (default 10000)
  --producers N        Producers that share them (default 4)
  --meters N           Meters that the events spread over (default 200)
  --linger LIST        Lingers to try (default 0,1ms,5ms,20ms,100ms)
  --batch-size LIST    Batch sizes to try (default 1KiB,4KiB,16KiB)
  --max-p99 DURATION   The slowest p99, from mark to acknowledgement, to recommend (default 50ms)
  --duration DURATION  How long each setting runs, and at least 10 lingers (default 2s)
  --workers N          The scratch daemon's workers (default: half of the cores, at most 8)
  --scratch-dir DIR    Where its journal goes; choose the real disk (default: the temporary folder)
  --plot FILE          The plot, as SVG (default meterd-tune.svg)
`;

export interface Plan {
  readonly rate: number;
  readonly producers: number;
  readonly meters: number;
  readonly lingersMs: readonly number[];
  readonly batchSizes: readonly number[];
  readonly maxP99Ms: number;
  readonly durationMs: number;
  readonly workers: number;
  /** That make the load. */
  readonly threads: number;
  readonly parentFolder: string;
  readonly plotFile: string;
}

/** As many as the plot has colours for. */
const MAX_BATCH_SIZES = 6;
const MAX_LINGERS = 12;

/** Returns nothing for `--help`. */
export function readPlan(args: string[]): Plan | undefined {
  const halfOfCores = Math.min(8, Math.max(1, availableParallelism() >> 1));
  const text = (fallback: string): { type: 'string'; default: string } => ({ type: 'string', default: fallback });
  const options = {
    rate: text('10000'),
    producers: text('4'),
    meters: text('200'),
    linger: text('0,1ms,5ms,20ms,100ms'),
    'batch-size': text('1KiB,4KiB,16KiB'),
    'max-p99': text('50ms'),
    duration: text('2s'),
    workers: text(String(halfOfCores)),
    'scratch-dir': text(tmpdir()),
    plot: text('meterd-tune.svg'),
    help: { type: 'boolean', short: 'h' },
  } as const;
  const { values } = parseArgs({ args, options });
  if (values.help) return undefined;

  type Flag = Exclude<keyof typeof options, 'help'>;
  const read = (flag: Flag, { parse, least, most, range }: Kind, given = values[flag]): number => {
    const value = parse(given.trim()) ?? NaN;
    if (value >= least && value <= most) return value;
    throw usageError(`--${flag} takes ${range}, not ${quoted(given)}`);
  };
  const readList = (flag: Flag, kind: Kind, maxLength: number): number[] => {
    const list = new Set(values[flag].split(',').map((given) => read(flag, kind, given)));
    if (list.size > maxLength) throw usageError(`--${flag} takes ${maxLength} values at most`);
    return [...list].sort((a, b) => a - b);
  };
  if (values.plot === '') throw usageError('--plot takes the name of a file');
  const producers = read('producers', whole(1000));
  return {
    rate: read('rate', whole(100_000_000)),
    producers,
    meters: read('meters', whole(100_000)),
    lingersMs: readList('linger', LINGER, MAX_LINGERS),
    batchSizes: readList('batch-size', BATCH_SIZE, MAX_BATCH_SIZES),
    maxP99Ms: read('max-p99', DURATION),
    durationMs: read('duration', DURATION),
    workers: read('workers', whole(64)),
    threads: Math.min(producers, halfOfCores),
    parentFolder: values['scratch-dir'],
    plotFile: values.plot,
  };
}

interface Kind {
  readonly parse: (text: string) => number | undefined;
  readonly least: number;
  readonly most: number;
  readonly range: string;
}

const DURATION: Kind = { parse: parseDuration, least: 1, most: 600_000, range: 'a duration from 1ms to 10m' };
const BATCH_SIZE: Kind = { parse: parseSize, least: 0, most: 2 ** 24, range: 'sizes up to 16MiB, such as 1KiB,16KiB' };
const LINGER: Kind = {
  // A bare number is milliseconds, as in `lingerMs`.
  parse: (text) => parseDuration(text) ?? parseDecimal(text),
  least: 0,
  most: 10_000,
  range: 'durations up to 10s, such as 0,5ms,20ms',
};

function whole(most: number): Kind {
  const parse = (text: string): number | undefined => (Number.isInteger(parseDecimal(text)) ? +text : undefined);
  return { parse, least: 1, most, range: `a whole number from 1 to ${most}` };
}
