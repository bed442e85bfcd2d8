import { MeterdError } from '../../protocol/model/error.js';
import type { Snapshot } from '../../protocol/journal/snapshot.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Key } from '../../workers/store/key.js';
import { Slot, State, type Stored } from '../../workers/store/layout.js';
import { MetricNames } from '../../workers/store/metric-names.js';
import type { Ledger } from './ledger.js';

/** No less than what the snapshot needs in the shared memory. */
export function measure(snapshot: Snapshot | undefined): Stored {
  const stored = { slots: 0, heapBytes: 1.25 * (snapshot?.labelBytes ?? 0), cells: 0 };
  const metrics = new Uint8Array(snapshot?.metricsEnd ?? 0);
  const shapes = new Set<Shape>();
  for (const series of snapshot?.series(false) ?? []) {
    shapes.add(series.shape);
    if (metrics[series.metric] === 0) {
      const { name, shape, source } = snapshot!.metric(series.metric);
      shapes.add(shape);
      metrics[series.metric] = 1;
      stored.slots++;
      stored.heapBytes += 32 + 4 * (name.length + source.length);
    }
    stored.slots++;
    stored.heapBytes += 16 + 64 * series.bins.length;
    stored.cells += 2 * series.totals.length;
  }
  stored.slots += shapes.size;
  for (const shape of shapes) stored.heapBytes += 32 + 1.25 * Buffer.byteLength(JSON.stringify(shape));
  return stored;
}

/** Puts what the journal holds into the coordinator's lane, whatever the limits are now, before any worker runs. */
export function restore(snapshot: Snapshot, ledger: Ledger): void {
  const { table, slots, lanes, catalog } = ledger;
  const names = new MetricNames(table);
  const key = new Key(table.memory);
  const metrics = new Int32Array(snapshot.metricsEnd);
  for (const series of snapshot.series()) {
    if (metrics[series.metric] === 0) {
      const { name, shape, source } = snapshot.metric(series.metric);
      metrics[series.metric] = orFail(names.restore(name, orFail(table.internShape(shape)), source));
    }
    const metric = metrics[series.metric];
    if (slots.state(metric) !== State.Exposed) continue;
    key.setBytes(metric, series.labelText.bytes, series.labelText.length);
    const shapeSlot = orFail(table.internShape(series.shape));
    let slot = orFail(table.addSeries(key, shapeSlot, series.isOverflow, 0));
    if (catalog.ids[slot] !== 0) {
      // The removal of its forerunner was lost, to a repair or while the disk failed. The first sweep removes it.
      slots.evict(slot, State.Exposed);
      slot = orFail(table.addSeries(key, shapeSlot, series.isOverflow, 0));
    }
    const cell = slots.get(slot, Slot.Cell);
    // Also as written, or the first sweep would take the series for one that has just changed.
    for (let i = 0; i < series.totals.length; i++) catalog.written[cell + i] = lanes.own[cell + i] = series.totals[i];
    if (series.bins.length > 0) lanes.pages.setNative(cell + series.totals.length, series.bins);
    slots.advance(slot, State.Resolved, State.Exposed);
    catalog.adopt(slot, series.createdMs);
    ledger.activeAtMs[slot] = Math.min((series.activeAtSeconds + 1) * 1000, ledger.nowMs);
  }
}

function orFail(slot: number): number {
  if (slot > 0) return slot;
  throw new MeterdError('no_memory', 'what the journal holds does not fit in memory: raise --limits.max-memory');
}
