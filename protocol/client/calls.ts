// Checks the arguments of a producer's methods, and refuses what any daemon would refuse, whatever series it holds.
import { types } from 'node:util';
import { readEvent } from '../lines/json-event.js';
import { readMetric } from '../lines/json-metric.js';
import { readText } from '../lines/json-values.js';
import { MAX_COUNTER_STEP, MAX_KEY_BYTES, MAX_LABELS } from '../model/limits.js';
import { DEFAULT_API_LABEL, DEFAULT_EVENTS_METRIC, DURATION_METRIC, isReservedLabel } from '../model/names.js';
import { Refusal } from '../model/refusal.js';
import { type BatchLine, GaugeLine, SumLine, TimerLine } from './batch-line.js';

/** A null, undefined or empty value is no label. */
export type Labels = Readonly<Record<string, string | number | boolean | null | undefined>>;

/** What a valid call comes to. */
export interface ValidCall {
  /** A new, empty line. Its head is the same however the labels were ordered or spelled. */
  readonly line: BatchLine;
  readonly value: number;
}

/** A method other than `mark`. */
export interface MetricKind {
  /** It stands for the kind in the cache of lines, where no argument can equal it. */
  readonly key: symbol;
  readonly isSum: boolean;
  read(name: unknown, value: unknown, labels: unknown): ValidCall | Refusal;
}

export const COUNTER_CALL = kindOf('counter', SumLine);
export const GAUGE_CALL = kindOf('gauge', GaugeLine);
export const TIMER_CALL = kindOf('timer', TimerLine);

/** Its name is an API. */
export const DURATION_CALL: MetricKind = {
  key: Symbol('duration'),
  isSum: false,
  read(name, seconds, labels) {
    const api = readText('api', name);
    return api instanceof Refusal ? api : TIMER_CALL.read(DURATION_METRIC, seconds, { ...(labels as Labels), api });
  },
};

/** The error of a failure that has no name. */
export const UNNAMED_ERROR = 'ERROR';

/** The limit on a series' size also covers the metric's name and two label names, assumed here to be the defaults. */
const EVENT_NAMES = `${DEFAULT_EVENTS_METRIC}${DEFAULT_API_LABEL}error`;

export function readMark(api: unknown, error: unknown, count: unknown, labels: unknown): ValidCall | Refusal {
  const event = readEvent({ api, error, count, labels });
  if (event instanceof Refusal) return event;
  const fields = { api: event.api, error: event.error };
  const head = headOf(fields, event.labels, EVENT_NAMES + event.api + event.error, MAX_LABELS - 2);
  if (head instanceof Refusal) return head;
  return refuseStep(event.count) ?? { line: new SumLine(`${head},"count":`), value: event.count };
}

/** An Error's code if that is text, and else its name. It is undefined for any other value. */
export function nameOfError(error: unknown): string | undefined {
  // An error from another context, as under a test runner, is no instance of this one's class.
  if (!(error instanceof Error || types.isNativeError(error))) return undefined;
  const names = [(error as { code?: unknown }).code, error.name];
  // An empty name would count as a success.
  return names.find((name): name is string => typeof name === 'string' && name.trim() !== '') ?? UNNAMED_ERROR;
}

function kindOf(type: string, Line: new (head: string) => BatchLine): MetricKind {
  const isSum = Line === SumLine;
  return {
    key: Symbol(type),
    isSum,
    read(metric, given, labels) {
      if (Array.isArray(given)) return new Refusal('bad_value', 'the value must be one number');
      const parsed = readMetric({ metric, type, value: given, labels });
      if (parsed instanceof Refusal) return parsed;
      const { name, tags, samples } = parsed.statsd;
      const head = headOf({ type, metric: name }, tags.labels, name, MAX_LABELS);
      if (head instanceof Refusal) return head;
      const [{ value }] = samples;
      return (isSum ? refuseStep(value) : undefined) ?? { line: new Line(`${head},"value":`), value };
    },
  };
}

function refuseStep(step: number): Refusal | undefined {
  if (step < 0) return new Refusal('negative_counter', 'a count must be 0 or more');
  return step > MAX_COUNTER_STEP ? new Refusal('bad_value', 'a count may be 2^48 at most') : undefined;
}

/** Returns the JSON of `fields` and the labels, without its last brace. `names` is the rest of the series' name. */
function headOf(fields: object, given: Map<string, string>, names: string, maxLabels: number): string | Refusal {
  const labels = [...given].sort(([a], [b]) => (a < b ? -1 : 1));
  if (labels.length > maxLabels) return new Refusal('too_large', `a call may have ${maxLabels} labels`);
  if (labels.some(([name]) => isReservedLabel(name))) {
    return new Refusal('reserved_label', 'labels named __* or meterd_overflow are reserved');
  }
  if (Buffer.byteLength(names + labels.flat().join('')) > MAX_KEY_BYTES) {
    return new Refusal('too_large', `name and labels may take ${MAX_KEY_BYTES} bytes at most`);
  }
  return JSON.stringify({ ...fields, labels: labels.length > 0 ? Object.fromEntries(labels) : undefined }).slice(0, -1);
}
