import type { ProtobufWriter } from '../../protocol/exposition/protobuf.js';
import { TextWriter } from '../../protocol/exposition/text.js';
import type { Exemplar } from '../../protocol/model/evidence.js';
import { KINDS } from '../../protocol/model/kinds/index.js';
import { type Row, zeroed } from '../../protocol/model/row.js';
import type { Shape } from '../../protocol/model/shape.js';
import type { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import type { Span } from '../../protocol/wire/span.js';
import type { Listing, SeriesReader } from '../series/series-reader.js';

export const CHUNK_BYTES = 128 * 1024;
const PROTOBUF_ROWS_PER_TURN = 1000;
/** A series with bins, such as a set, can take long to read however short its text is, so the clock ends its turn. */
const TURN_MS = 3;

export interface ExemplarSource {
  of(ref: number): Exemplar | undefined;
}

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
    let hasBins = false;
    const turnEndMs = performance.now() + TURN_MS;
    for (; index < refs.length && out.length < CHUNK_BYTES; index++) {
      const ref = refs[index];
      if (!series.isIn(listing, ref)) continue;
      if (shape !== (shape = series.shape(ref))) {
        isOneValue = writer.isOneValue(shape);
        hasBins = KINDS[shape.kind].hasBins;
      }
      if (metric !== (metric = series.metricOf(ref))) writer.header((name = series.nameBytes(ref)), shape);
      name ??= series.nameBytes(ref);
      const isHeld = readsZero(series.id(ref), shape, releasedId);
      if (isOneValue) writer.value(name, series.labelBytes(ref), isHeld ? 0 : series.value(ref));
      else writer.series(name, series.labelBytes(ref), isHeld ? zeroed(series.reading(ref)) : series.reading(ref));
      if (hasBins && performance.now() > turnEndMs) return index + 1;
    }
    return index;
  };
  for (let index = 0; (index = writeFrom(index)) < refs.length;) yield;
  writer.rows(ownRows);
}

export function* protobufBody(
  { series, listing, releasedId, ownRows }: ScrapeContents,
  writer: ProtobufWriter,
  exemplars?: ExemplarSource,
): Generator<void> {
  let turnEndMs = performance.now() + TURN_MS;
  let hasBins = false;
  for (const [index, ref] of listing.refs.entries()) {
    if (index % PROTOBUF_ROWS_PER_TURN === PROTOBUF_ROWS_PER_TURN - 1 || (hasBins && performance.now() > turnEndMs)) {
      yield;
      turnEndMs = performance.now() + TURN_MS;
    }
    if (!series.isIn(listing, ref)) continue;
    const row = series.row(ref);
    hasBins = KINDS[row.shape.kind].hasBins;
    const exemplar = exemplars?.of(ref);
    if (readsZero(row.id, row.shape, releasedId)) writer.add(zeroed(row));
    else writer.add(exemplar ? { ...row, exemplar } : row);
  }
  for (const row of ownRows) writer.add(row);
  writer.finish();
}

function readsZero(id: number, shape: Shape, releasedId: number): boolean {
  return id > releasedId && KINDS[shape.kind].isCumulative;
}
