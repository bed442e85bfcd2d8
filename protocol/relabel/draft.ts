import { MAX_LINE_BYTES } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';
import { NAME_LABEL } from '../selector/selector.js';
import type { MeterNames } from './config.js';

/** Each rule can double the length of a text or the number of labels, so both are bounded while the rules run. */
const MAX_TEXT_CHARACTERS = MAX_LINE_BYTES;
const MAX_WRITES = 4096;

const TOO_LARGE = new Refusal(
  'too_large',
  `label rules may make texts of ${MAX_TEXT_CHARACTERS} characters and set ${MAX_WRITES} labels at most`,
);

/** A series while the rules change it. It sees to it that no rule takes its name, or a meter's API or error. */
export class SeriesDraft {
  /** It is set once the rules have made too much. They must then stop. */
  refusal: Refusal | undefined;
  private readonly wasMeter: boolean;
  /** The labels named `__*` that rules have set. */
  private readonly temporaryLabels: string[] = [];
  private writes = 0;

  /** `labels` is changed in place. It does not hold the metric's name. */
  constructor(
    public name: string,
    readonly labels: Map<string, string>,
    private readonly meters: MeterNames,
  ) {
    this.wasMeter = name === meters.eventsMetric;
  }

  /** As in Prometheus, a label that is absent has the empty value. */
  get(label: string): string {
    return label === NAME_LABEL ? this.name : (this.labels.get(label) ?? '');
  }

  /** Returns the values of the labels with `separator` between them. */
  join(labels: readonly string[], separator: string): string {
    const text = labels.map((label) => this.get(label)).join(separator);
    if (text.length <= MAX_TEXT_CHARACTERS) return text;
    this.refusal = TOO_LARGE;
    return '';
  }

  /** The empty value removes the label. */
  set(label: string, value: string): void {
    if (value === '') this.remove(label);
    else if (++this.writes > MAX_WRITES || label.length + value.length > MAX_TEXT_CHARACTERS) this.refusal = TOO_LARGE;
    else if (label === NAME_LABEL) this.name = value;
    else {
      this.labels.set(label, value);
      if (label.startsWith('__')) this.temporaryLabels.push(label);
    }
  }

  remove(label: string): void {
    const isMeter = this.wasMeter || this.name === this.meters.eventsMetric;
    if (label !== NAME_LABEL && !(isMeter && identifiesMeter(label, this.meters))) this.labels.delete(label);
  }

  /** A sender's own label named `__*` stays, and gets its line refused just as it does without rules. */
  removeTemporaryLabels(): void {
    for (const label of this.temporaryLabels) this.labels.delete(label);
  }
}

export function identifiesMeter(label: string, { apiLabel }: MeterNames): boolean {
  return label === 'error' || label === apiLabel;
}
