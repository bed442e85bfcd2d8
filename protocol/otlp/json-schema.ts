// The fields of OTLP that meterd reads, by their names in JSON. All others are skipped, as unknown ones must be.

/** `id` is a trace id. `fixed64` and `uint64` are unsigned. */
export type ScalarType =
  'string' | 'bytes' | 'id' | 'bool' | 'double' | 'fixed64' | 'sfixed64' | 'int64' | 'uint64' | 'sint32';

/** The names of an enum's values, in the order of their numbers. */
export interface EnumType {
  readonly prefix: string;
  readonly names: readonly string[];
}

export type FieldSpec = readonly [number: number, type: ScalarType | EnumType | Uppercase<string>, repeats?: 'list'];

const attributes = (number: number): { attributes: FieldSpec } => ({ attributes: [number, 'PAIR', 'list'] });
const times = { startTimeUnixNano: [2, 'fixed64'], timeUnixNano: [3, 'fixed64'] } as const;
const totals = { ...times, count: [4, 'fixed64'], sum: [5, 'double'] } as const;
const aggregationTemporality = [
  2,
  { prefix: 'AGGREGATION_TEMPORALITY_', names: ['UNSPECIFIED', 'DELTA', 'CUMULATIVE'] },
] as const;

export const MESSAGES: Record<string, Record<string, FieldSpec>> = {
  VALUE: {
    stringValue: [1, 'string'],
    boolValue: [2, 'bool'],
    intValue: [3, 'int64'],
    doubleValue: [4, 'double'],
    arrayValue: [5, 'LIST'],
    kvlistValue: [6, 'MAP'],
    bytesValue: [7, 'bytes'],
  },
  LIST: { values: [1, 'VALUE', 'list'] },
  MAP: { values: [1, 'PAIR', 'list'] },
  PAIR: { key: [1, 'string'], value: [2, 'VALUE'] },
  RESOURCE: attributes(1),
  SCOPE: { name: [1, 'string'], version: [2, 'string'], ...attributes(3) },

  TRACES: { resourceSpans: [1, 'RESOURCE_SPANS', 'list'] },
  RESOURCE_SPANS: { resource: [1, 'RESOURCE'], scopeSpans: [2, 'SCOPE_SPANS', 'list'] },
  SCOPE_SPANS: { scope: [1, 'SCOPE'], spans: [2, 'SPAN', 'list'] },
  SPAN: {
    traceId: [1, 'id'],
    traceState: [3, 'string'],
    name: [5, 'string'],
    kind: [6, { prefix: 'SPAN_KIND_', names: ['UNSPECIFIED', 'INTERNAL', 'SERVER', 'CLIENT', 'PRODUCER', 'CONSUMER'] }],
    startTimeUnixNano: [7, 'fixed64'],
    endTimeUnixNano: [8, 'fixed64'],
    ...attributes(9),
    events: [11, 'EVENT', 'list'],
    status: [15, 'STATUS'],
  },
  EVENT: { name: [2, 'string'], ...attributes(3) },
  STATUS: { message: [2, 'string'], code: [3, { prefix: 'STATUS_CODE_', names: ['UNSET', 'OK', 'ERROR'] }] },

  METRICS: { resourceMetrics: [1, 'RESOURCE_METRICS', 'list'] },
  RESOURCE_METRICS: { resource: [1, 'RESOURCE'], scopeMetrics: [2, 'SCOPE_METRICS', 'list'] },
  SCOPE_METRICS: { scope: [1, 'SCOPE'], metrics: [2, 'METRIC', 'list'] },
  METRIC: {
    name: [1, 'string'],
    description: [2, 'string'],
    unit: [3, 'string'],
    gauge: [5, 'GAUGE'],
    sum: [7, 'SUM'],
    histogram: [9, 'HISTOGRAM'],
    exponentialHistogram: [10, 'EXPONENTIAL'],
    summary: [11, 'SUMMARY'],
  },
  GAUGE: { dataPoints: [1, 'NUMBER_POINT', 'list'] },
  SUM: { dataPoints: [1, 'NUMBER_POINT', 'list'], aggregationTemporality, isMonotonic: [3, 'bool'] },
  HISTOGRAM: { dataPoints: [1, 'HISTOGRAM_POINT', 'list'], aggregationTemporality },
  EXPONENTIAL: { dataPoints: [1, 'EXPONENTIAL_POINT', 'list'], aggregationTemporality },
  SUMMARY: { dataPoints: [1, 'SUMMARY_POINT', 'list'] },
  NUMBER_POINT: { ...times, asDouble: [4, 'double'], asInt: [6, 'sfixed64'], ...attributes(7), flags: [8, 'uint64'] },
  HISTOGRAM_POINT: {
    ...totals,
    bucketCounts: [6, 'fixed64', 'list'],
    explicitBounds: [7, 'double', 'list'],
    ...attributes(9),
    flags: [10, 'uint64'],
  },
  EXPONENTIAL_POINT: {
    ...attributes(1),
    ...totals,
    scale: [6, 'sint32'],
    zeroCount: [7, 'fixed64'],
    positive: [8, 'BUCKETS'],
    negative: [9, 'BUCKETS'],
    flags: [10, 'uint64'],
  },
  BUCKETS: { offset: [1, 'sint32'], bucketCounts: [2, 'uint64', 'list'] },
  SUMMARY_POINT: { ...totals, ...attributes(7), flags: [8, 'uint64'] },
};
