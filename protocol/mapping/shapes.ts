import { DEFAULT_BUCKETS, DEFAULT_HELP, type Shape } from '../model/shape.js';
import type { YamlValue } from '../yaml/value.js';
import { DEFAULT_SUMMARY, type Shapes } from './config.js';

const MAX_BUCKETS = 1000;
const MAX_QUANTILES = 100;
const MAX_AGE_BUCKETS = 1000;
const MAX_UINT32 = 2 ** 32 - 1;

/** The keys that `defaults` and a rule share. `timer_type`, `buckets` and `quantiles` are the older spellings. */
export const SHAPE_KEYS = [
  'ttl',
  'observer_type',
  'summary_options',
  'histogram_options',
  'timer_type',
  'buckets',
  'quantiles',
] as const;

type ShapeFields = Record<(typeof SHAPE_KEYS)[number], YamlValue>;

interface SummaryOptions {
  readonly quantiles: readonly number[];
  readonly maxAgeMs: number;
  readonly ageBuckets: number;
}

interface HistogramOptions {
  readonly buckets: readonly number[];
  readonly factor: number;
  readonly maxBuckets: number;
}

/** The options of `defaults` or of a rule, after inheritance. Only `observer` may still be undefined. */
export interface ShapeOptions {
  readonly ttlMs: number;
  readonly observer: 'summary' | 'histogram' | undefined;
  readonly summary: SummaryOptions;
  readonly histogram: HistogramOptions;
}

const DEFAULT_HISTOGRAM: HistogramOptions = {
  buckets: DEFAULT_BUCKETS,
  factor: 1.1,
  maxBuckets: 256,
};

export function readDefaultOptions(fields: ShapeFields): ShapeOptions {
  const summary = readSummary(fields.summary_options);
  const histogram = readHistogram(fields.histogram_options);
  // The older `quantiles` and `buckets` count only if the `*_options` block lacks them, and then replace that block.
  const quantiles = summary.quantiles ? undefined : readQuantiles(fields.quantiles);
  const buckets = histogram.buckets ? undefined : readBuckets(fields.buckets);
  return {
    ttlMs: readTtlMs(fields.ttl),
    observer: readObserver(fields),
    summary: inherit<SummaryOptions>(DEFAULT_SUMMARY, quantiles ? { quantiles } : summary),
    histogram: inherit(DEFAULT_HISTOGRAM, buckets ? { buckets } : histogram),
  };
}

export function readRuleOptions(fields: ShapeFields, defaults: ShapeOptions): ShapeOptions {
  const observer = readObserver(fields) ?? defaults.observer;
  const summary = readSummary(fields.summary_options);
  const histogram = readHistogram(fields.histogram_options);
  const quantiles = readQuantiles(fields.quantiles);
  const buckets = readBuckets(fields.buckets);
  if (quantiles && summary.quantiles) fields.quantiles.fail('quantiles stand both here and in summary_options');
  if (buckets && histogram.buckets) fields.buckets.fail('buckets stand both here and in histogram_options');

  const foreign = observer === 'histogram' ? fields.summary_options : fields.histogram_options;
  if (observer && foreign.isSet) foreign.fail(`${foreign.key} cannot go with observer_type ${observer}`);
  for (const [type, value] of [
    ['histogram', fields.histogram_options],
    ['histogram', fields.buckets],
    ['summary', fields.quantiles],
  ] as const) {
    if (value.isSet && observer !== type) value.warn(`${value.key} is ignored without observer_type: ${type}`);
  }

  if (observer === 'summary') summary.quantiles ??= quantiles;
  histogram.buckets ??= buckets;
  if ((histogram.factor ?? 0) < 0) histogram.factor = undefined;
  return {
    ttlMs: readTtlMs(fields.ttl) || Math.max(defaults.ttlMs, 0),
    observer,
    summary: inherit(defaults.summary, summary),
    histogram: inherit(defaults.histogram, histogram),
  };
}

/** Returns the shape for each type of line. Keys stand in a fixed order, so that equal shapes have equal JSON. */
export function shapesOf(options: ShapeOptions, help = ''): Shapes {
  // A negative ttl expires a series at once, and 0 would mean that there is none.
  const common = { help: help || DEFAULT_HELP, ttlMs: options.ttlMs < 0 ? 1 : options.ttlMs };
  const { buckets, factor, maxBuckets } = options.histogram;
  const native = factor > 1 && { nativeSchema: schemaOf(factor), nativeMaxBuckets: maxBuckets };
  const observer: Shape =
    options.observer === 'histogram'
      ? { kind: 'histogram', ...common, buckets, ...native }
      : { kind: 'summary', ...common, ...options.summary };
  return {
    counter: { kind: 'counter', ...common },
    gauge: { kind: 'gauge', ...common },
    observer,
    set: { kind: 'set', ...common },
  };
}

/** Returns the coarsest native histogram schema whose buckets grow by at most `factor`. Schema n grows by 2^(2^-n). */
function schemaOf(factor: number): number {
  // Subtracting from 0 avoids the -0 that negation could give.
  return Math.min(8, Math.max(-4, 0 - Math.floor(Math.log2(Math.log2(factor)))));
}

/** Lays `own` over `base`. As in statsd_exporter, an option that is 0 counts as not set. */
function inherit<Options extends object>(base: Options, own: Partial<Options>): Options {
  return { ...base, ...Object.fromEntries(Object.entries(own).filter(([, value]) => value)) };
}

type GivenOptions<Options> = { -readonly [Key in keyof Options]?: Options[Key] };

function readObserver(fields: ShapeFields): ShapeOptions['observer'] {
  const [newer, older] = [fields.observer_type, fields.timer_type].map((value) =>
    value.choice(['summary', 'histogram'], { '': 'summary' }),
  );
  return newer ?? older;
}

function readTtlMs(value: YamlValue): number {
  const ttlMs = value.durationMs();
  if (ttlMs < 0) value.warn('a negative ttl makes series expire at once');
  return ttlMs;
}

function readSummary(value: YamlValue): GivenOptions<SummaryOptions> {
  const fields = value.mergedFields(['quantiles', 'max_age', 'age_buckets', 'buf_cap']);
  const maxAgeMs = fields.max_age.durationMs();
  if (maxAgeMs < 0) fields.max_age.fail('max_age must not be negative');
  // statsd_exporter's `buf_cap` is validated but unused, because meterd's summaries have no such buffer.
  fields.buf_cap.count(MAX_UINT32);
  return {
    quantiles: readQuantiles(fields.quantiles),
    maxAgeMs,
    ageBuckets: fields.age_buckets.count(MAX_AGE_BUCKETS),
  };
}

function readHistogram(value: YamlValue): GivenOptions<HistogramOptions> {
  const fields = value.mergedFields(['buckets', 'native_histogram_bucket_factor', 'native_histogram_max_buckets']);
  return {
    buckets: readBuckets(fields.buckets),
    factor: fields.native_histogram_bucket_factor.number(),
    maxBuckets: fields.native_histogram_max_buckets.count(MAX_UINT32),
  };
}

function readQuantiles(value: YamlValue): number[] | undefined {
  const quantiles = value.list('a quantile').map((item) => {
    const fields = item.mergedFields(['quantile', 'error']);
    // `error` is validated but unused, because meterd gives every quantile the same accuracy.
    fields.error.number();
    const quantile = fields.quantile.number();
    return quantile >= 0 && quantile <= 1 ? quantile : fields.quantile.fail('quantile must be from 0 to 1');
  });
  if (quantiles.length > MAX_QUANTILES) value.fail(`a summary may have at most ${MAX_QUANTILES} quantiles`);
  return quantiles.length > 0 ? rising(quantiles) : undefined;
}

function readBuckets(value: YamlValue): number[] | undefined {
  const bounds = value.list('a bucket').map((item) => item.number());
  if (bounds.length > MAX_BUCKETS) value.fail(`a histogram may have at most ${MAX_BUCKETS} buckets`);
  if (bounds.some((bound, i) => bound <= bounds[i - 1])) {
    value.warn('buckets do not rise; they are sorted, without repeats');
  }
  return bounds.length > 0 ? rising(bounds.filter(Number.isFinite)) : undefined;
}

function rising(numbers: readonly number[]): number[] {
  return [...new Set(numbers)].sort((a, b) => a - b);
}
