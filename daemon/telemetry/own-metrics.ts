import type { Row } from '../../protocol/model/row.js';

/** Unix time at which the process, and with it each of its own counters, started. */
export const START_MS = Math.round(Date.now() - process.uptime() * 1000);

/** One value without labels, or one for each set of labels. Labels must be given sorted by name. */
export type Values = number | [labels: Record<string, string>, value: number][];

/** The rows of one of the daemon's own metrics. A name that ends in `_total` is a counter's. */
export function metric(name: string, help: string, values: Values): Row[] {
  const shape = { kind: name.endsWith('_total') ? 'counter' : 'gauge', help, ttlMs: 0 } as const;
  return (typeof values === 'number' ? [[{}, values] as const] : values).map(([labels, value]) => {
    return { id: 0, name, labels: Object.entries<string>(labels), shape, createdMs: START_MS, value };
  });
}

/** A value for each key of `counts`, which goes into `label`. */
export function byKey(label: string, counts: Readonly<Record<string, number>>): Values {
  return Object.entries(counts).map(([key, count]) => [{ [label]: key }, count]);
}

/**
 * When a scrape reads a source of own metrics. What counts received lines is read before the scrape's sweep, so that
 * every line that it counts is in the series. What describes the series is read after, so that it agrees with them.
 */
export type ReadPhase = 'beforeSweep' | 'afterSweep';

/** The registry of the daemon's own metrics, which its parts fill. docs/metrics.md lists them. */
export class OwnMetrics {
  private readonly sources: Record<ReadPhase, (() => Row[])[]> = { beforeSweep: [], afterSweep: [] };

  /** All the rows of one metric must come from one source, one after another. */
  register(phase: ReadPhase, source: () => Row[]): void {
    this.sources[phase].push(source);
  }

  read(...phases: ReadPhase[]): Row[] {
    return phases.flatMap((phase) => this.sources[phase].flatMap((source) => source()));
  }
}
