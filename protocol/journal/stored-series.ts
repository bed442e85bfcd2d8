import type { AppendBuffer } from '../wire/append-buffer.js';
import { OVERFLOW_LABEL } from '../model/names.js';
import type { Shape } from '../model/shape.js';
import type { Cursor } from './cursor.js';
import type { StoredStrings } from './stored-strings.js';

/** One series of a snapshot. The object is reused for the next series, so copy what you keep. */
export interface StoredSeries {
  metric: number;
  shape: Shape;
  createdMs: number;
  /** When it last changed, on the journal's clock, which runs only while a daemon does. */
  activeAtSeconds: number;
  isOverflow: boolean;
  readonly labelText: AppendBuffer;
  totals: number[];
  bins: number[];
}

const OVERFLOW = Buffer.from(OVERFLOW_LABEL);
const [COMMA, EQUALS, QUOTE] = Buffer.from(',="');

/** Reads the rest of a series' definition, after its metric and shape. */
export function readLabels(cursor: Cursor, strings: StoredStrings, series: StoredSeries): void {
  const { labelText } = series;
  series.createdMs = cursor.varint();
  series.isOverflow = false;
  labelText.length = 0;
  for (let labels = cursor.varint(); labels > 0; labels--) {
    const from = labelText.length;
    strings.appendTo(labelText, cursor.varint());
    series.isOverflow ||=
      labelText.length - from === OVERFLOW.length && OVERFLOW.compare(labelText.bytes, from, labelText.length) === 0;
    labelText.byte(EQUALS);
    labelText.byte(QUOTE);
    strings.appendTo(labelText, cursor.varint());
    labelText.byte(QUOTE);
    if (labels > 1) labelText.byte(COMMA);
  }
}

export function readTotals(cursor: Cursor, { totals, bins }: StoredSeries): void {
  const count = cursor.varint();
  if (totals.length !== count) totals.length = count;
  if (bins.length > 0) bins.length = 0;
  for (let i = 0; i < count; i++) totals[i] = cursor.number();
  for (let left = count === 1 ? 0 : cursor.varint(), bin = 0; left > 0; left--) {
    bins.push((bin += cursor.varint()), cursor.number());
  }
}
