import type { Label } from '../model/row.js';

export const NAME_LABEL = '__name__';

/** The labels that say which daemon a series is from, as Prometheus would add them to a scrape. */
export class TargetLabels {
  private readonly labels: readonly Label[];
  private readonly names: ReadonlySet<string>;

  /** No name is `le`, `quantile` or a reserved one, and no value is empty. */
  constructor(labels: Record<string, string>) {
    this.labels = Object.entries({ ...labels, [NAME_LABEL]: '' }).sort(byName);
    this.names = new Set(this.labels.map(([name]) => name));
  }

  /** A series' labels with ours, sorted by name. `__name__` is among them, with its value left empty. */
  addTo(own: readonly Label[]): Label[] {
    const { labels } = this;
    const merged: Label[] = [];
    let next = 0;
    for (const label of own) {
      while (next < labels.length && labels[next][0] < label[0]) merged.push(labels[next++]);
      if (next < labels.length && labels[next][0] === label[0]) return this.addTo(this.withoutClashes(own));
      merged.push(label);
    }
    while (next < labels.length) merged.push(labels[next++]);
    return merged;
  }

  /** A name that is ours gets `exported_` before it, as often as it takes to find a free one. */
  private withoutClashes(own: readonly Label[]): Label[] {
    const taken = new Set([...this.names, ...own.map(([name]) => name)]);
    const renamed = own.map(([name, value]): Label => {
      if (!this.names.has(name)) return [name, value];
      while (taken.has(name)) name = `exported_${name}`;
      taken.add(name);
      return [name, value];
    });
    return renamed.sort(byName);
  }
}

function byName(a: Label, b: Label): number {
  return a[0] < b[0] ? -1 : 1;
}
