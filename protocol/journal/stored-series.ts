import { OVERFLOW_LABEL } from '../model/names.js';
import type { Shape } from '../model/shape.js';
import type { AppendBuffer } from '../wire/append-buffer.js';
import type { Cursor } from './cursor.js';
import type { StoredStrings } from './stored-strings.js';
import type { SegmentWindow } from './window.js';

/** One series of a snapshot. The object is reused for the next series, so copy what you keep. */
export interface StoredSeries {
  /** Its number in the segment, and its metric's. */
  number: number;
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
export function readLabels(cursor: Cursor, strings: StoredStrings, window: SegmentWindow, series: StoredSeries): void {
  const { labelText } = series;
  series.createdMs = cursor.varint();
  series.isOverflow = false;
  labelText.length = 0;
  for (let labels = cursor.varint(); labels > 0; labels--) {
    const from = labelText.length;
    strings.appendTo(labelText, cursor.varint(), window);
    series.isOverflow ||=
      labelText.length - from === OVERFLOW.length && OVERFLOW.compare(labelText.bytes, from, labelText.length) === 0;
    labelText.bytes[labelText.length++] = EQUALS;
    labelText.bytes[labelText.length++] = QUOTE;
    strings.appendTo(labelText, cursor.varint(), window);
    labelText.bytes[labelText.length++] = QUOTE;
    if (labels > 1) labelText.bytes[labelText.length++] = COMMA;
  }
}

export function setTotal(value: number, { totals, bins }: StoredSeries): void {
  if (totals.length !== 1) totals.length = 1;
  if (bins.length > 0) bins.length = 0;
  totals[0] = value;
}

export function readTotals(cursor: Cursor, series: StoredSeries): void {
  series.totals.length = cursor.varint();
  for (let i = 0; i < series.totals.length; i++) series.totals[i] = cursor.number();
  series.bins = cursor.bins([]);
}
