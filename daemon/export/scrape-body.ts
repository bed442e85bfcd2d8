import type { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import type { ProtobufWriter } from '../../protocol/exposition/protobuf.js';
import { type Row, zeroed } from '../../protocol/model/row.js';
import { pointsOf } from '../../protocol/model/points.js';
import { Span, TextWriter } from '../../protocol/exposition/text.js';
import type { Shape } from '../../protocol/model/shape.js';
import { Size, Slot } from '../../workers/store/layout.js';
import type { VisibleSeries, Listing } from '../series/visible-series.js';

export const CHUNK_BYTES = 128 * 1024;
const PROTOBUF_ROWS_PER_TURN = 1000;

/** What one scrape shows. */
export interface Contents {
  readonly catalog: VisibleSeries;
  readonly listing: Listing;
  /** Counters and timers with higher ids read 0. */
  readonly releasedId: number;
  readonly ownRows: readonly Row[];
}

/** Writes a scrape to `out`, straight from the keys in shared memory. It yields whenever `out` should be emptied. */
export function* textBody({ catalog, listing, releasedId, ownRows }: Contents, out: AppendBuffer): Generator<void> {
  const { slots } = catalog;
  const writer = new TextWriter(out);
  const [name, labels] = [new Span(slots.heapWords), new Span(slots.heapWords)];
  const point = (span: Span, slot: number): void => {
    span.at = slots.get(slot, Slot.KeyAt) * Size.UnitWords;
    span.length = slots.keyLength(slot);
  };
  let metric = 0;
  const writeFrom = (index: number): number => {
    for (; index < listing.slots.length && out.length < CHUNK_BYTES; index++) {
      const slot = listing.slots[index];
      if (!catalog.isIn(listing, slot)) continue;
      const shape = slots.shapeOf(slot);
      if (slots.get(slot, Slot.Parent) !== metric) {
        point(name, (metric = slots.get(slot, Slot.Parent)));
        writer.header(name, shape);
      }
      point(labels, slot);
      const isHeld = readsZero(catalog.ids[slot], shape, releasedId);
      if (shape.kind === 'counter' || shape.kind === 'gauge') {
        writer.value(name, labels, isHeld ? 0 : catalog.value(slot));
      } else {
        const reading = { shape, value: catalog.value(slot), observed: catalog.observed(slot, shape, false) };
        writer.samples(name, labels, pointsOf(isHeld ? zeroed(reading) : reading));
      }
    }
    return index;
  };
  for (let index = 0; (index = writeFrom(index)) < listing.slots.length;) yield;
  writer.rows(ownRows);
}

export function* protobufBody(
  { catalog, listing, releasedId, ownRows }: Contents,
  writer: ProtobufWriter,
): Generator<void> {
  for (const [index, slot] of listing.slots.entries()) {
    if (index % PROTOBUF_ROWS_PER_TURN === PROTOBUF_ROWS_PER_TURN - 1) yield;
    if (!catalog.isIn(listing, slot)) continue;
    const row = catalog.row(slot);
    writer.add(readsZero(row.id, row.shape, releasedId) ? zeroed(row) : row);
  }
  for (const row of ownRows) writer.add(row);
  writer.finish();
}

function readsZero(id: number, shape: Shape, releasedId: number): boolean {
  return id > releasedId && shape.kind !== 'gauge';
}
