// A line as a format's cutter leaves it. All that follows knows nothing of the format.
import { Finding, Found, ScanLimit, Verdict } from '../layout';
import { HashIndex, TableEntry } from './table';

/** What a line says that it is. With its name, that decides where the mapping sends it. */
export const enum LineType {
  Counter,
  Gauge,
  Observer,
  Event,
  Set,
}

/** Bytes of a line: its name, or something that gives a label. */
@unmanaged
export class CutPiece {
  at: usize;
  /** The length, and below it 8 bits of `Holds`, which for all but the name are a `PieceKind`. */
  head: u32;
  hash: u32;

  get length(): u32 {
    return this.head >> 8;
  }

  get holds(): u32 {
    return this.head & 255;
  }

  get next(): CutPiece {
    return this.after(1);
  }

  after(steps: u32): CutPiece {
    return changetype<CutPiece>(changetype<usize>(this) + steps * PIECE_BYTES);
  }

  set(holds: u32, start: usize, end: usize): void {
    this.at = start;
    this.head = ((<u32>(end - start)) << 8) | holds;
  }
}

export const PIECE_BYTES: u32 = 16;
/** Stands for the generation in the entry of a series that is gone. */
export const FORGOTTEN = u32.MAX_VALUE;
/** As in protocol/model/limits.ts. */
const MAX_COUNTER_STEP: f64 = 281_474_976_710_656;
export const SHORT_HASHES: u32 = 16;
export const LINE_BYTES: u32 = 4 * Found.Words;

/** It is also the line's record: the fields up to `ignoredTags` are the words of `Found`, in that order. */
@unmanaged
export class CutLine {
  flags: u32;
  slot: u32;
  generation: u32;
  recipe: u32;
  valuesAt: usize;
  valueCount: u32;
  weight: f64;
  /** The first value. */
  value: f64;
  start: usize;
  end: usize;
  linesBefore: u32;
  keyAt: usize;
  keyLength: u32;
  keySum: u32;
  identityAt: usize;
  identityLength: u32;
  identitySum: u32;
  labelsAt: usize;
  labelsEnd: usize;
  ignoredTags: u32;
  type: LineType;
  /** An event's is empty. The pieces follow it. */
  name: CutPiece;
  /** It may pass `ScanLimit.Pieces`, and then some pieces are lost. */
  pieceCount: u32;
  /** The sum of the hashes of name and pieces, which no order changes. */
  hash: u32;
  /** The entry that is most likely the line's series, and the index in which its hash is looked up for that. */
  guess: TableEntry;
  index: HashIndex;
  /** A usual line has no pieces. It has the `head` of its name, which stands at `start`, and where its tags are, or 0. */
  nameHead: u32;
  tagsAt: usize;

  get ownValue(): usize {
    return changetype<usize>(this) + offsetof<CutLine>('value');
  }

  get ownWeight(): usize {
    return changetype<usize>(this) + offsetof<CutLine>('weight');
  }

  /** The low 16 bits of the first hashes of name and pieces, which two vectors search at once. */
  get shortHashes(): usize {
    return changetype<usize>(this) + offsetof<CutLine>();
  }

  get next(): CutLine {
    return changetype<CutLine>(changetype<usize>(this) + LINE_BYTES);
  }

  get previous(): CutLine {
    return changetype<CutLine>(changetype<usize>(this) - LINE_BYTES);
  }

  /** What follows the last piece. */
  get piecesEnd(): CutPiece {
    return this.pieceAt(this.pieceCount);
  }

  pieceAt(index: u32): CutPiece {
    return this.name.after(index + 1);
  }

  addPiece(kind: u32, start: usize, end: usize): void {
    this.putPiece(this.pieceCount++, kind, start, end);
  }

  putPiece(index: u32, kind: u32, start: usize, end: usize): void {
    this.pieceAt(index & (ScanLimit.Pieces - 1)).set(kind, start, end);
  }

  /** Returns false for a series that is gone. */
  followSeries(series: TableEntry): bool {
    if (series.second == FORGOTTEN) return false;
    this.follow(series);
    const isStep = series.extra == 0 && this.valueCount == 1 && this.value >= 0 && this.value <= MAX_COUNTER_STEP;
    this.flags = (this.flags & Finding.Relative) | Finding.Known | (isStep ? Finding.Step : 0);
    return true;
  }

  /** Leaves the line to the worker, to parse or to refuse. */
  giveUp(verdict: Verdict): void {
    this.flags = Finding.Uncut;
    this.recipe = verdict;
  }

  /** Makes the record name what a series' or a route's entry leads to. */
  follow(entry: TableEntry): void {
    this.slot = entry.first;
    this.generation = entry.second;
    this.recipe = entry.extra;
  }
}
