import type { Logger } from 'pino';
import { labelValueIn } from '../../../protocol/model/error-pair.js';
import type { SeriesReader } from '../../series/series-reader.js';

export const MAX_PAIRS = 100_000;

/** A pair's state is the sum of these. */
const enum PairState {
  HasFailed = 1,
  EachMeter = 2,
}

/** Knows which failing (API, error) pairs have meters, and logs each pair's first event. A meter's labels name its pair. */
export class ErrorPairs {
  /** By a pair's hash, so that a pair takes the same few bytes however long its names are. */
  private readonly states = new Map<number, number>();
  /** Meters that were made with a count of 0, and their pairs' hashes. */
  private readonly unused = new Map<number, number>();

  constructor(
    private readonly series: SeriesReader,
    private readonly apiLabel: string,
    private readonly log: Logger,
  ) {}

  has(labelText: string): boolean {
    return this.states.has(this.hashOf(labelText));
  }

  /** Returns false if the meter's pair finds no room. */
  add(ref: number, labelText: string, isRestored: boolean): boolean {
    const { states, unused } = this;
    const hash = this.hashOf(labelText);
    if (states.size >= MAX_PAIRS && !states.has(hash)) return false;
    const state = (states.get(hash) ?? 0) + PairState.EachMeter;
    states.set(hash, state);
    if (state & PairState.HasFailed) return true;
    if (this.series.value(ref) > 0) this.noteFailure(hash, isRestored ? undefined : labelText);
    else if (unused.size < MAX_PAIRS) unused.set(ref, hash);
    else return false;
    return true;
  }

  /** Returns whether the pair is left without meters. */
  remove(ref: number, labelText: string): boolean {
    const hash = this.hashOf(labelText);
    const state = (this.states.get(hash) ?? 0) - PairState.EachMeter;
    this.unused.delete(ref);
    if (state >= PairState.EachMeter) this.states.set(hash, state);
    else this.states.delete(hash);
    return state < PairState.EachMeter;
  }

  /** Looks for the first events of meters that were made with a count of 0. */
  checkUnused(): void {
    this.unused.forEach((hash, ref) => {
      if (this.series.value(ref) === 0) return;
      this.unused.delete(ref);
      this.noteFailure(hash, this.series.labelText(ref));
    });
  }

  private noteFailure(hash: number, labelsToLog: string | undefined): void {
    const state = this.states.get(hash);
    if (state === undefined || state & PairState.HasFailed) return;
    this.states.set(hash, state + PairState.HasFailed);
    if (labelsToLog === undefined) return;
    const [api, error] = [labelValueIn(labelsToLog, this.apiLabel), labelValueIn(labelsToLog, 'error')];
    // The logger bounds the rate of each message, and says how many lines it has left out.
    if (api !== '') this.log.info({ api, error }, 'an API has a new error');
  }

  /** A start asks for this of every meter, so it builds no key. */
  private hashOf(labelText: string): number {
    return addText(addText(0x811c9dc5 | 0, labelValueIn(labelText, this.apiLabel)), labelValueIn(labelText, 'error'));
  }
}

/** FNV-1a, over the text and then a number that is no character. */
function addText(hash: number, text: string): number {
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return Math.imul(hash ^ 0x10000, 0x01000193);
}
