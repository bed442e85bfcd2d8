import type { Snapshot } from '../../protocol/journal/snapshot.js';
import { MeterdError } from '../../protocol/model/error.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Key } from '../../workers/store/key.js';
import type { CellsByShape } from '../../workers/store/kinds/index.js';
import type { Stored } from '../../workers/store/memory.js';
import { MetricNames } from '../../workers/store/metric-names.js';
import { cellsOf, type SlotTable } from '../../workers/store/slot-table.js';
import { State } from '../../workers/store/slots.js';
import type { Recorder } from '../journal/recorder.js';
import type { Ledger } from './ledger.js';

const PUBLISH_EVERY = 16_384;

/** Returns an upper bound on what the snapshot needs in the shared memory. */
export function measure(snapshot: Snapshot | undefined): Stored {
  const { records, keyBytes, totals, timerBytes, recordBytes } = snapshot?.extent ?? {
    records: 0,
    keyBytes: 0,
    totals: 0,
    timerBytes: 0,
    recordBytes: 0,
  };
  // A bin takes two bytes or more in the journal, and at worst a page of 128 in memory, besides its packed copy.
  // A byte of a record may stand for a float.
  const heapBytes = keyBytes + 32 * records + 66 * timerBytes + 8 * recordBytes;
  return { slots: records, heapBytes, cells: 2 * totals };
}

/**
 * Puts what the journal holds into the coordinator's lane, whatever the limits are now, before any worker runs. Returns
 * false if it has left out a series that gave way to another type.
 */
export function restore(
  snapshot: Snapshot,
  table: SlotTable,
  cells: CellsByShape,
  ledger: Ledger,
  recorder: Recorder | undefined,
): boolean {
  const lane = new Float64Array(table.memory.lanes[table.writer]);
  let [isWhole, count] = [true, 0];
  const { slots } = table;
  const names = new MetricNames(table);
  const key = new Key(table.memory);
  const metrics = new Int32Array(snapshot.metricsEnd);
  // Neighbours mostly share a shape.
  let [shape, shapeSlot, cellCount]: [Shape | undefined, number, number] = [undefined, 0, 0];
  for (const series of snapshot.series()) {
    if (metrics[series.metric] === 0) {
      const { name, shape, source } = snapshot.metric(series.metric);
      metrics[series.metric] = orFail(names.restore(name, orFail(table.internShape(shape)), source));
    }
    const metric = metrics[series.metric];
    if (slots.recentState(metric) !== State.Exposed) {
      isWhole = false;
      continue;
    }
    key.setBytes(metric, series.labelText.bytes, series.labelText.length);
    if (series.shape !== shape)
      [shape, shapeSlot, cellCount] = [series.shape, orFail(table.internShape(series.shape)), cellsOf(series.shape)];
    const slot = orFail(table.restoreSeries(key, shapeSlot, cellCount, series.isOverflow));
    const cell = slots.cellOf(slot);
    for (let i = 0; i < series.totals.length; i++) lane[cell + i] = series.totals[i];
    if (series.bins.length > 0) cells.of(slot).restoreBins?.(cell, series.bins);
    ledger.restore(slot, series);
    recorder?.restored(slot, series);
    // Else the list of those that wait to be shown would take memory, just when there is least.
    if (++count % PUBLISH_EVERY === 0) ledger.publish();
  }
  return isWhole;
}

export function orFail(slot: number): number {
  if (slot > 0) return slot;
  throw new MeterdError('no_memory', 'what the journal holds does not fit in memory: raise --limits.max-memory');
}
