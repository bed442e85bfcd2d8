import { availableParallelism, tmpdir } from 'node:os';
import { parseDecimal } from '../../../protocol/model/decimal.js';
import { parseDuration, parseSize } from '../../../protocol/model/units.js';
import { CommandLine } from '../../config/command-line.js';
import { quoted, usageError } from '../../config/usage-error.js';

const DESCRIPTION = `Starts a scratch daemon on loopback and sends it your load with each linger and batch size in turn.
Prints what each costs, recommends one, and writes a plot. No running daemon is touched.`;

/** A plan holds the load and the settings that `meterd tune` is to try. */
export interface Plan {
  readonly rate: number;
  readonly producers: number;
  readonly meters: number;
  readonly lingersMs: readonly number[];
  readonly batchSizes: readonly number[];
  readonly maxP99Ms: number;
  readonly durationMs: number;
  readonly workers: number;
  /** This many threads generate the load. */
  readonly threads: number;
  readonly parentFolder: string;
  readonly plotFile: string;
}

/** The plot has a colour for each of this many batch sizes. */
const MAX_BATCH_SIZES = 6;
const MAX_LINGERS = 12;

export function readPlan(args: string[]): Plan {
  const halfOfCores = Math.min(8, Math.max(1, availableParallelism() >> 1));
  const flags = new CommandLine('meterd tune')
    .description(DESCRIPTION)
    .option('--rate <N>', 'Events a second, from all producers together.', '10000')
    .option('--producers <N>', 'Producers that share them.', '4')
    .option('--meters <N>', 'Meters that the events spread over.', '200')
    .option('--linger <LIST>', 'Lingers to try.', '0,1ms,5ms,20ms,100ms')
    .option('--batch-size <LIST>', 'Batch sizes to try.', '1KiB,4KiB,16KiB')
    .option('--max-p99 <DURATION>', 'The slowest p99, from mark to acknowledgement, to recommend.', '50ms')
    .option('--duration <DURATION>', 'How long each setting runs, and at least 10 lingers.', '2s')
    .option('--workers <N>', "The scratch daemon's workers: half of the cores, at most 8.", String(halfOfCores))
    .option('--scratch-dir <DIR>', 'Where its journal goes; choose the real disk.', tmpdir())
    .option('--plot <FILE>', 'The plot, as SVG.', 'meterd-tune.svg')
    .read<Record<string, string>>(args);
  if (flags.plot === '') throw usageError('--plot takes the name of a file');
  const producers = read('--producers', flags.producers, whole(1000));
  return {
    rate: read('--rate', flags.rate, whole(100_000_000)),
    producers,
    meters: read('--meters', flags.meters, whole(100_000)),
    lingersMs: readList('--linger', flags.linger, LINGER, MAX_LINGERS),
    batchSizes: readList('--batch-size', flags.batchSize, SIZE, MAX_BATCH_SIZES),
    maxP99Ms: read('--max-p99', flags.maxP99, DURATION),
    durationMs: read('--duration', flags.duration, DURATION),
    workers: read('--workers', flags.workers, whole(64)),
    threads: Math.min(producers, halfOfCores),
    parentFolder: flags.scratchDir,
    plotFile: flags.plot,
  };
}

function read(flag: string, text: string, { parse, least, most, expected }: Bounds): number {
  const value = parse(text.trim()) ?? NaN;
  if (value >= least && value <= most) return value;
  throw usageError(`${flag} takes ${expected}, not ${quoted(text)}`);
}

function readList(flag: string, text: string, bounds: Bounds, maxLength: number): number[] {
  const list = new Set(text.split(',').map((item) => read(flag, item, bounds)));
  if (list.size > maxLength) throw usageError(`${flag} takes ${maxLength} values at most`);
  return [...list].sort((a, b) => a - b);
}

interface Bounds {
  readonly parse: (text: string) => number | undefined;
  readonly least: number;
  readonly most: number;
  readonly expected: string;
}

const DURATION: Bounds = { parse: parseDuration, least: 1, most: 600_000, expected: 'a duration from 1ms to 10m' };
const SIZE: Bounds = { parse: parseSize, least: 0, most: 2 ** 24, expected: 'sizes up to 16MiB, such as 1KiB,16KiB' };
const LINGER: Bounds = {
  // A bare number is milliseconds, as in `lingerMs`.
  parse: (text) => parseDuration(text) ?? parseDecimal(text),
  least: 0,
  most: 10_000,
  expected: 'durations up to 10s, such as 0,5ms,20ms',
};

function whole(most: number): Bounds {
  const parse = (text: string): number | undefined => (Number.isInteger(parseDecimal(text)) ? +text : undefined);
  return { parse, least: 1, most, expected: `a whole number from 1 to ${most}` };
}
