import type { Snapshot } from '../../protocol/journal/snapshot.js';
import { MeterdError } from '../../protocol/model/error.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Key } from '../../workers/store/key.js';
import type { Lanes } from '../../workers/store/lanes.js';
import type { Stored } from '../../workers/store/memory.js';
import { MetricNames } from '../../workers/store/metric-names.js';
import type { SlotTable } from '../../workers/store/slot-table.js';
import { State } from '../../workers/store/slots.js';
import type { Ledger } from './ledger.js';

/** Returns an upper bound on what the snapshot needs in the shared memory. */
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
export function restore(snapshot: Snapshot, table: SlotTable, lanes: Lanes, ledger: Ledger): void {
  const { slots } = table;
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
    if (ledger.has(slot)) {
      // An older series of this name was removed, but a repair or a failing disk lost the record. A sweep removes it.
      slots.evict(slot, State.Exposed);
      slot = orFail(table.addSeries(key, shapeSlot, series.isOverflow, 0));
    }
    const cell = slots.cellOf(slot);
    for (let i = 0; i < series.totals.length; i++) lanes.own[cell + i] = series.totals[i];
    lanes.pages.restoreNative(cell + series.totals.length, series.bins);
    slots.advance(slot, State.Resolved, State.Exposed);
    ledger.restore(slot, series);
  }
}

function orFail(slot: number): number {
  if (slot > 0) return slot;
  throw new MeterdError('no_memory', 'what the journal holds does not fit in memory: raise --limits.max-memory');
}
