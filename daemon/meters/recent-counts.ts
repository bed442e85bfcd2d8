import { WINDOW_MS } from '../../protocol/api/web-port.js';
import { Cursor } from '../../protocol/journal/cursor.js';
import { writeNumber } from '../../protocol/journal/encoder.js';
import { AppendBuffer } from '../../protocol/wire/append-buffer.js';

/** Time is counted in steps of this length since 1970. */
export const STEP_MS = 10_000;
export const STEPS_PER_MINUTE = WINDOW_MS['1m'] / STEP_MS;
/** Steps stay apart for this long. Older ones are merged into minutes. */
const FINE_STEPS = WINDOW_MS['5m'] / STEP_MS;
export const HISTORY_MINUTES = WINDOW_MS['1h'] / WINDOW_MS['1m'];
/** Meters are kept in pages of this many refs, so that each job can be done a page at a time. */
export const PAGE_REFS = 2048;
/** About what a chunk's objects take beside its bytes. */
const CHUNK_OVERHEAD_BYTES = 256;

/** The events of a page's meters in one step, or in the minute that begins with that step. */
interface CountChunk {
  readonly step: number;
  /** For each meter that had events: how far its ref is from the one before, and the count. That is mostly 2 bytes. */
  readonly bytes: Buffer;
}

interface CountPage {
  /** Oldest first. */
  chunks: CountChunk[];
  /** The places in the page of meters that were removed, and that the chunks may still hold. */
  readonly removed: Set<number>;
}

/** The first step of the minute that `step` is in. */
export function minuteStart(step: number): number {
  return step - (step % STEPS_PER_MINUTE);
}

/** The first step of the hour that ends with the minute of `step`. */
export function hourStart(step: number): number {
  return minuteStart(step) - (HISTORY_MINUTES - 1) * STEPS_PER_MINUTE;
}

/** The events of each meter in the last hour. A meter takes memory only for the steps in which it had events. */
export class RecentCounts {
  bytes = 0;
  /** Earlier steps were dropped for lack of memory. */
  keptFromStep = 0;
  /** Rises with each removal, so that a reader can tell when the sums that it has kept may be another meter's. */
  removals = 0;
  private readonly pages: (CountPage | undefined)[] = [];
  private sums: Float64Array | undefined;
  private out: AppendBuffer | undefined;

  /** Adds the `events` of one page, which are by place in it, and lets the page age. Steps must not go back. */
  add(pageNumber: number, step: number, events: Float64Array): void {
    const page = (this.pages[pageNumber] ??= { chunks: [], removed: new Set() });
    this.bytes -= bytesOf(page.chunks);
    const firstStep = Math.max(hourStart(step), this.keptFromStep);
    dropBefore(page, firstStep);
    if (page.removed.size > 0) page.chunks = page.chunks.flatMap((chunk) => this.merged(page, [chunk], chunk.step));
    page.removed.clear();
    if (step >= firstStep) page.chunks.push(...this.encoded(step, events));
    this.mergeNeighbours(page, minuteStart(step - FINE_STEPS + 1));
    this.bytes += bytesOf(page.chunks);
  }

  remove(ref: number): void {
    const page = this.pages[Math.floor(ref / PAGE_REFS)];
    if (page?.chunks.length) page.removed.add(ref % PAGE_REFS);
    this.removals++;
  }

  /** Visits the counts of a page from `fromStep` on, which must be a fine step or the start of a minute. */
  read(pageNumber: number, fromStep: number, visit: (place: number, count: number, step: number) => void): void {
    const page = this.pages[pageNumber];
    for (const chunk of page?.chunks ?? []) if (chunk.step >= fromStep) decode(chunk, page!.removed, visit);
  }

  /** Drops the oldest steps until the rest takes `maxBytes` at most. */
  shrinkTo(maxBytes: number): void {
    const bytesByStep = new Map<number, number>();
    for (const page of this.pages) {
      for (const chunk of page?.chunks ?? [])
        bytesByStep.set(chunk.step, (bytesByStep.get(chunk.step) ?? 0) + bytesOf([chunk]));
    }
    const steps = [...bytesByStep.keys()].sort((a, b) => a - b);
    for (let i = 0; i < steps.length && this.bytes > maxBytes; i++) {
      this.bytes -= bytesByStep.get(steps[i])!;
      this.keptFromStep = steps[i + 1] ?? steps[i] + 1;
    }
    for (const page of this.pages) if (page) dropBefore(page, this.keptFromStep);
  }

  /** Leaves one chunk for each minute before `fineFromStep`, and one for each step from there on. */
  private mergeNeighbours(page: CountPage, fineFromStep: number): void {
    const stepOf = ({ step }: CountChunk): number =>
      step < fineFromStep ? Math.max(minuteStart(step), this.keptFromStep) : step;
    const { chunks } = page;
    for (let at = 0; at < chunks.length; at++) {
      const step = stepOf(chunks[at]);
      let end = at + 1;
      while (end < chunks.length && stepOf(chunks[end]) === step) end++;
      if (end > at + 1) chunks.splice(at, end - at, ...this.merged(page, chunks.slice(at, end), step));
    }
  }

  /** It releases `chunks`. */
  private merged(page: CountPage, chunks: CountChunk[], step: number): CountChunk[] {
    const sums = (this.sums ??= new Float64Array(PAGE_REFS)).fill(0);
    for (const chunk of chunks) decode(chunk, page.removed, (place, count) => (sums[place] += count));
    chunks.forEach(release);
    return this.encoded(step, sums);
  }

  /** Returns one chunk, or none if there are no events. */
  private encoded(step: number, events: Float64Array): CountChunk[] {
    const out = (this.out ??= AppendBuffer.ofSize(2 * PAGE_REFS));
    out.length = 0;
    for (let place = 0, last = 0; place < PAGE_REFS; place++) {
      if (events[place] === 0) continue;
      out.varint(place - last);
      writeNumber(out, events[place]);
      last = place;
    }
    if (out.length === 0) return [];
    // A buffer from Node's pool could not be released by itself.
    const bytes = Buffer.alloc(out.length);
    bytes.set(out.contents());
    return [{ step, bytes }];
  }
}

function dropBefore(page: CountPage, firstStep: number): void {
  while (page.chunks.length > 0 && page.chunks[0].step < firstStep) release(page.chunks.shift()!);
}

/**
 * Frees a chunk's bytes soon. Left alone, tens of megabytes of them would wait for a full collection, since chunks die old.
 * This moves them to a new object that nobody holds, which the next collection of young objects frees.
 */
function release({ bytes }: CountChunk): void {
  if (bytes.length > CHUNK_OVERHEAD_BYTES) structuredClone(bytes.buffer, { transfer: [bytes.buffer as ArrayBuffer] });
}

function decode(
  { step, bytes }: CountChunk,
  removed: ReadonlySet<number>,
  visit: (place: number, count: number, step: number) => void,
): void {
  const cursor = new Cursor(bytes).seek(0, bytes.length);
  for (let place = 0; cursor.at < cursor.end;) {
    place += cursor.varint();
    const count = cursor.number();
    if (removed.size === 0 || !removed.has(place)) visit(place, count, step);
  }
}

function bytesOf(chunks: readonly CountChunk[]): number {
  return chunks.reduce((sum, { bytes }) => sum + bytes.length + CHUNK_OVERHEAD_BYTES, 0);
}
