import { labelText } from '../../protocol/model/label-text.js';
import type { RelabelRule } from '../../protocol/relabel/config.js';
import type { SeriesDraft } from '../../protocol/relabel/draft.js';
import type { RuleWatcher } from '../../protocol/relabel/label-rules.js';

/** Puts into words each label rule that changes a series. */
export class RuleTrace implements RuleWatcher {
  /** For each series that has entered the rules, what they did to it. */
  private readonly changesBySeries: string[][] = [];
  private name = '';
  private labels = new Map<string, string>();

  /** `path` is that of the relabel file. */
  constructor(private readonly path: string) {}

  start(series: SeriesDraft): void {
    this.changesBySeries.push([]);
    this.remember(series);
  }

  after(step: RelabelRule | 'labels.drop', series: SeriesDraft | undefined): void {
    const rule = step === 'labels.drop' ? '--labels.drop' : `${this.path}:${step.line}, ${step.action}`;
    const changes = series ? this.changesIn(series) : ['drops the line'];
    if (changes.length > 0) this.changesBySeries.at(-1)!.push(`${rule}: ${changes.join(', ')}`);
    if (series) this.remember(series);
  }

  /** Returns what happened to the oldest series that has not been told of. */
  takeNext(): string[] {
    return this.changesBySeries.shift() ?? [];
  }

  clear(): void {
    this.changesBySeries.length = 0;
  }

  private remember({ name, labels }: SeriesDraft): void {
    [this.name, this.labels] = [name, new Map(labels)];
  }

  private changesIn({ name, labels }: SeriesDraft): string[] {
    const set = [...labels].filter(([label, value]) => this.labels.get(label) !== value);
    const removed = [...this.labels.keys()].filter((label) => !labels.has(label));
    return [
      ...(name === this.name ? [] : [`renames the metric to ${name}`]),
      ...(set.length > 0 ? [`sets ${labelText(set)}`] : []),
      ...(removed.length > 0 ? [`removes ${removed.join(' ')}`] : []),
    ];
  }
}
