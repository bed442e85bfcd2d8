import type { Label } from '../../protocol/model/row.js';
import { Slot } from '../../workers/store/layout.js';
import type { MeterSource } from './meter-list.js';
import type { Rates } from '../../protocol/api/web-port.js';
import type { Ledger } from '../commit/ledger.js';
import { MeterRates, TICK_MS } from './meter-rates.js';

/** Follows the series of the events metric as they come and go, and keeps their rates. */
export class Meters implements MeterSource {
  size = 0;
  private readonly rates: MeterRates;
  private isRestoring = true;

  /** Make it before the journal is restored. */
  constructor(
    private readonly ledger: Ledger,
    readonly apiLabel: string,
  ) {
    const { catalog, table } = ledger;
    this.rates = new MeterRates(table.memory.slotCapacity);
    catalog.listeners.push({
      shown: (slot) => {
        if (!catalog.isMeter(slot)) return;
        this.rates.start(slot, this.isRestoring ? catalog.value(slot) : 0, performance.now());
        this.size++;
      },
      removed: (slot) => {
        if (!catalog.isMeter(slot)) return;
        this.rates.stop(slot);
        this.size--;
      },
    });
  }

  /** Meters that appear from here on are new, and all their events count toward their rates. */
  start(): void {
    const { lanes, slots } = this.ledger;
    this.isRestoring = false;
    // From the lanes, since what is shown can be a whole --journal.interval behind.
    const tick = (): void => this.rates.tick(performance.now(), (slot) => lanes.total(slots.get(slot, Slot.Cell)));
    setInterval(tick, TICK_MS).unref();
  }

  slots(): Iterable<number> {
    return this.rates.slots();
  }

  countOf(slot: number): number {
    return this.ledger.catalog.isShown(slot) ? this.ledger.catalog.value(slot) : 0;
  }

  ratesOf(slot: number): Rates {
    return this.rates.read(slot, this.countOf(slot), performance.now());
  }

  labelsOf(slot: number): readonly Label[] {
    const { catalog } = this.ledger;
    return catalog.isShown(slot) && catalog.isMeter(slot) ? catalog.labels(slot) : [];
  }
}
