import type { Label, Reading } from './row.js';

/** One number of a row, as the text format and remote write spell it. */
export interface Point {
  /** Follows the row's name. */
  readonly suffix: '' | '_sum' | '_count' | '_bucket';
  /** `le` or `quantile`, beside the row's labels. */
  readonly label?: Label;
  readonly value: number;
}

export function pointsOf({ shape, value, observed }: Reading): Point[] {
  if (!observed) return [{ suffix: '', value }];
  const samples: Point[] = [];
  if (shape.kind === 'histogram') {
    spelled(shape.buckets).forEach((bound, i) => {
      samples.push({ suffix: '_bucket', label: ['le', bound], value: observed.buckets[i] });
    });
    samples.push({ suffix: '_bucket', label: ['le', '+Inf'], value: observed.count });
  } else {
    spelled(shape.quantiles).forEach((quantile, i) => {
      samples.push({ suffix: '', label: ['quantile', quantile], value: observed.quantiles[i] });
    });
  }
  samples.push({ suffix: '_sum', value }, { suffix: '_count', value: observed.count });
  return samples;
}

const spellings = new WeakMap<readonly number[], string[]>();

function spelled(numbers: readonly number[] | undefined): string[] {
  if (!numbers) return [];
  let texts = spellings.get(numbers);
  if (!texts) spellings.set(numbers, (texts = numbers.map(spellAsGo)));
  return texts;
}

/** Dashboards match `le` and `quantile` as text, so they must read as Go's `%g` prints them. */
export function spellAsGo(value: number): string {
  const [digits, power] = value.toExponential().split('e');
  const exponent = Number(power);
  if (exponent >= -4 && exponent < 6) return String(value);
  return `${digits}e${power[0]}${power.slice(1).padStart(2, '0')}`;
}
