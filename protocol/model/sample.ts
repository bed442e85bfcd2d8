// What every reader of input gives. The code after a reader sees only these types, and never the source.
import { KINDS } from './kinds/index.js';
import type { KindTraits } from './kinds/traits.js';
import { MAX_KEY_BYTES, MAX_LABELS } from './limits.js';
import { isReservedLabel, isReservedName } from './names.js';
import { Refusal } from './refusal.js';
import type { Label } from './row.js';
import type { Shape } from './shape.js';

/** The series that a sample goes to. A reader gets one from `LabelRules.targetOf`, which calls `makeTarget`. */
export interface Target {
  readonly name: string;
  /** Sorted by name. */
  readonly labels: readonly Label[];
  /** Its kind, with the buckets or quantiles. */
  readonly shape: Shape;
  /** The StatsD name, if a mapping rule made this name of it; else empty. */
  readonly source: string;
}

/** One value for one series. */
export interface Sample {
  /** Absent if a rule drops the sample. Samples that arrive together for one series share this object. */
  readonly target: Target | undefined;
  readonly value: number;
  /** For how many observations a timer's value stands. */
  readonly weight: number;
  /** Whether a gauge is changed by the value, rather than set to it. */
  readonly isRelative: boolean;
}

/** The `source` of a metric that OTLP has made. No StatsD name is a `|`. The journal stores it. */
export const OTLP_SOURCE = '|';

/** `name` and the labels' names must be escaped already, and no label's value may be empty. */
export function makeTarget(name: string, labels: Map<string, string>, shape: Shape, source: string): Target | Refusal {
  if (isReservedName(name)) return new Refusal('reserved_name', "the name belongs to the daemon's own metrics", 'name');
  if (labels.size > MAX_LABELS) return new Refusal('too_large', `a series may have ${MAX_LABELS} labels at most`);
  const { reservedLabels } = KINDS[shape.kind];
  const sorted: Label[] = [];
  let characters = name.length;
  for (const label of labels) {
    const key = label[0];
    if (isReservedLabel(key))
      return new Refusal('reserved_label', 'labels named __* or meterd_overflow are reserved', { label: key });
    if (reservedLabels.includes(key)) {
      return new Refusal('reserved_label', `a ${shape.kind} needs the label ${key} for itself`, { label: key });
    }
    characters += key.length + label[1].length;
    let at = sorted.length;
    for (; at > 0 && sorted[at - 1][0] > key; at--) sorted[at] = sorted[at - 1];
    sorted[at] = label;
  }
  // A character takes three bytes at most, so most series need no exact measure.
  const isTooLong = characters * 3 > MAX_KEY_BYTES && Buffer.byteLength(name + sorted.flat().join('')) > MAX_KEY_BYTES;
  if (isTooLong || source.length > MAX_KEY_BYTES) {
    return new Refusal('too_large', `name and labels may take ${MAX_KEY_BYTES} bytes at most`);
  }
  return { name, labels: sorted, shape, source };
}

/** Why the sample's series cannot take its value, if it cannot. */
export function checkValue({ target, value }: Sample): Refusal | undefined {
  const kind = target && KINDS[target.shape.kind];
  return !kind || (value >= kind.minValue && value <= kind.maxValue) ? undefined : kind.refuseValue(value);
}

/** A series' first total, which is its value or its sum, after one more value. */
export function levelAfter(
  kind: KindTraits,
  before: number,
  value: number,
  weight: number,
  isRelative: boolean,
): number {
  return kind.isCumulative || isRelative ? before + value * weight : value;
}
