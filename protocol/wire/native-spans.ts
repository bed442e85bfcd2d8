import type { AppendBuffer } from './append-buffer.js';
import { beginField, endField, sintField, uintField, zigzag } from './protobuf-fields.js';
import type { NativeBucket } from '../model/row.js';

const enum BucketSpan {
  Offset = 1,
  Length = 2,
}

/**
 * Writes one sign's buckets as the scrape format and remote write both have them: a span for each run of
 * neighbouring indexes, then each count as its difference from the one before.
 */
export function writeNativeBuckets(
  out: AppendBuffer,
  spanField: number,
  deltaField: number,
  buckets: readonly NativeBucket[],
): void {
  if (buckets.length === 0) return;
  let nextIndex = 0;
  for (let first = 0, end = 1; first < buckets.length; first = end++) {
    while (end < buckets.length && buckets[end][0] === buckets[end - 1][0] + 1) end++;
    writeSpan(out, spanField, buckets[first][0] - nextIndex, end - first);
    nextIndex = buckets[end - 1][0] + 1;
  }

  const deltas = beginField(out, deltaField);
  let previous = 0;
  for (const [, count] of buckets) {
    zigzag(out, count - previous);
    previous = count;
  }
  endField(out, deltas);
}

/** `offset` is the gap since the span before, or the first index for the first span. */
export function writeSpan(out: AppendBuffer, field: number, offset: number, length: number): void {
  const span = beginField(out, field);
  sintField(out, BucketSpan.Offset, offset);
  uintField(out, BucketSpan.Length, length);
  endField(out, span);
}
