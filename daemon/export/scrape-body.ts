import type { ProtobufWriter } from '../../protocol/exposition/protobuf.js';
import { TextWriter } from '../../protocol/exposition/text.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { type Row, zeroed } from '../../protocol/model/row.js';
import type { Shape } from '../../protocol/model/shape.js';
import type { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import type { Span } from '../../protocol/wire/span.js';
import type { Listing, SeriesReader } from '../series/series-reader.js';

export const CHUNK_BYTES = 128 * 1024;
const PROTOBUF_ROWS_PER_TURN = 1000;

/** What one scrape shows. */
export interface ScrapeContents {
  readonly series: SeriesReader;
  readonly listing: Listing;
  /** Counters and timers with higher ids read 0. */
  readonly releasedId: number;
  readonly ownRows: readonly Row[];
}

/** Writes a scrape to `out`, straight from the keys in shared memory. It yields whenever `out` should be emptied. */
export function* textBody(
  { series, listing, releasedId, ownRows }: ScrapeContents,
  out: AppendBuffer,
): Generator<void> {
  const { refs } = listing;
  const writer = new TextWriter(out);
  let metric = 0;
  const writeFrom = (index: number): number => {
    // The name's bytes may move while the scrape pauses, so they are asked for again.
    let name: Span | undefined;
    let shape: Shape | undefined;
    let isOneValue = false;
    for (; index < refs.length && out.length < CHUNK_BYTES; index++) {
      const ref = refs[index];
      if (!series.isIn(listing, ref)) continue;
      if (shape !== (shape = series.shape(ref))) isOneValue = writer.isOneValue(shape);
      if (metric !== (metric = series.metricOf(ref))) writer.header((name = series.nameBytes(ref)), shape);
      name ??= series.nameBytes(ref);
      const isHeld = readsZero(series.id(ref), shape, releasedId);
      if (isOneValue) writer.value(name, series.labelBytes(ref), isHeld ? 0 : series.value(ref));
      else writer.series(name, series.labelBytes(ref), isHeld ? zeroed(series.reading(ref)) : series.reading(ref));
    }
    return index;
  };
  for (let index = 0; (index = writeFrom(index)) < refs.length;) yield;
  writer.rows(ownRows);
}

export function* protobufBody(
  { series, listing, releasedId, ownRows }: ScrapeContents,
  writer: ProtobufWriter,
): Generator<void> {
  for (const [index, ref] of listing.refs.entries()) {
    if (index % PROTOBUF_ROWS_PER_TURN === PROTOBUF_ROWS_PER_TURN - 1) yield;
    if (!series.isIn(listing, ref)) continue;
    const row = series.row(ref);
    writer.add(readsZero(row.id, row.shape, releasedId) ? zeroed(row) : row);
  }
  for (const row of ownRows) writer.add(row);
  writer.finish();
}

function readsZero(id: number, shape: Shape, releasedId: number): boolean {
  return id > releasedId && KINDS[shape.kind].isCumulative;
}
