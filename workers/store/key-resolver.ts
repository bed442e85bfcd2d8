import { KINDS } from '../../protocol/model/kinds/index.js';
import { Key } from './key.js';
import { Bit, Slot } from './layout.js';
import { lastResortText } from './overflow.js';
import type { SlotTable } from './slot-table.js';

/** Returned in place of a slot. */
export const enum ByKey {
  /** Something has to be made or decided, which only `Resolver` does. */
  Unsettled = 0,
  /** There is no room, and no overflow series, as for a metric whose values do not add up. */
  NoRoom = -1,
}

/** A metric that was found full, and where its new series go. */
interface FullMetric {
  readonly metric: number;
  readonly batch: number;
  readonly isCumulative: boolean;
  /** By whether the line is a success: the overflow series, once it was looked up. */
  readonly overflow: [number, number];
}

const REMEMBERED_METRICS = 256;

/**
 * Gives what `Resolver` would, where that takes no change to the shared memory. It needs no strings, so a flood of
 * series that find no room costs little more than lines for series that exist.
 */
export class KeyResolver {
  private readonly key: Key;
  /** By the low bits of the metric's slot. An entry holds for one batch, whose input all came before it was made. */
  private readonly fullMetrics = new Array<FullMetric | undefined>(REMEMBERED_METRICS).fill(undefined);
  private batch = 0;

  constructor(
    private readonly table: SlotTable,
    private readonly eventsMetric: string,
  ) {
    this.key = new Key(table.memory);
  }

  beginBatch(): void {
    this.batch++;
  }

  /**
   * Returns a slot or a `ByKey`. The key's metric must be one that `Resolver` has settled under that mapping. For a meter,
   * `identity` is its key in the reserve.
   */
  resolve(key: Key, identity: Key | undefined, isSuccess: boolean, mappingVersion: number): number {
    const { index, quota } = this.table;
    const metric = key.parent;
    let full = this.fullMetrics[metric % REMEMBERED_METRICS];
    let slot = index.find(key);
    if (slot !== 0) return this.ifSettled(slot, mappingVersion);
    if (full?.metric !== metric || full.batch !== this.batch) {
      if (quota.hasRoom(metric) || quota.isOthersClaimUnderWay()) return ByKey.Unsettled;
      const { isCumulative } = KINDS[this.table.slots.shapeOf(metric).kind];
      full = this.fullMetrics[metric % REMEMBERED_METRICS] = {
        metric,
        batch: this.batch,
        isCumulative,
        overflow: [0, 0],
      };
      // The last room may have gone to this very series.
      if ((slot = index.find(key)) !== 0) return this.ifSettled(slot, mappingVersion);
    }
    if (!full.isCumulative) return ByKey.NoRoom;
    if (identity && (slot = this.findInReserve(identity, mappingVersion)) !== ByKey.NoRoom) return slot;
    return (full.overflow[+isSuccess] ||= this.findOverflow(metric, isSuccess, mappingVersion));
  }

  /** `NoRoom` is here only about the reserve. */
  private findInReserve(identity: Key, mappingVersion: number): number {
    const { index, quota } = this.table;
    let slot = index.find(identity);
    if (slot === 0) {
      if (quota.reserve.hasRoom(identity) || quota.isOthersClaimUnderWay()) return ByKey.Unsettled;
      slot = index.find(identity);
    }
    // A meter with neither API nor service has the labels of a last resort, and goes to the one for its error.
    const isReserved = slot !== 0 && (this.table.slots.get(slot, Slot.KeyLength) & Bit.Reserved) !== 0;
    return isReserved ? this.ifSettled(slot, mappingVersion) : ByKey.NoRoom;
  }

  private findOverflow(metric: number, isSuccess: boolean, mappingVersion: number): number {
    const { index, slots } = this.table;
    const slot = index.find(
      this.key.setText(metric, lastResortText(slots.keyText(metric) === this.eventsMetric, isSuccess)),
    );
    return slot && this.ifSettled(slot, mappingVersion);
  }

  /** The first line under each mapping settles a series' shape. */
  private ifSettled(slot: number, mappingVersion: number): number {
    return this.table.slots.get(slot, Slot.Confirmed) >= mappingVersion ? slot : ByKey.Unsettled;
  }
}
