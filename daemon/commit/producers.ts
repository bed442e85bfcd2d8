import { createHash, randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import type { StoredProducer } from '../../protocol/journal/entries.js';
import type { Row } from '../../protocol/model/row.js';
import type { CommitReply, Origin } from '../../workers/messages/commit.js';
import type { Recorder } from '../journal/recorder.js';
import { metric } from '../telemetry/own-metrics.js';
import type { SegmentRecorder } from '../journal/segment-recorder.js';
import type { JournalClock } from './journal-clock.js';

const FORGET_AFTER_MS = 7 * 24 * 3600 * 1000;
/** The limit for all descriptions together. Past it the oldest are dropped, and asked for again when needed. */
const MAX_DESCRIPTION_CHARS = 16 * 1024 * 1024;
/** A generation is random, except that its remainder by this number is a hash of the join's token. */
const TOKEN_CHECKS = 2 ** 12;
const SLICE_PRODUCERS = 256;

interface ProducerState extends StoredProducer {
  /** The token of its join. It is not stored, so it is unknown after a restart. */
  readonly token?: string;
}

export interface ProducerListing extends Omit<StoredProducer, 'seenAtMs'> {
  readonly id: string;
  /** The description as JSON text. */
  readonly description: string | undefined;
}

export interface ProducerLimits {
  readonly maxProducers: number;
  /** In a full table, a producer that has been silent for this long gives way to a new one. */
  readonly producerSilenceMs: number;
}

/** The senders of numbered batches, and the last sequence of each. Until `commit`, a change can be undone. */
export class Producers {
  refusedJoins = 0;
  private readonly table = new Map<string, ProducerState>();
  /** What the producers that changed in the commit under way were before it. */
  private readonly before = new Map<string, ProducerState | undefined>();
  private readonly descriptions = new Map<string, string>();
  private readonly wanted = new Set<string>();
  private descriptionChars = 0;
  /**
   * When each producer last made a request, oldest first. Unlike the stored `seenAtMs` it moves with duplicates and
   * refusals too, because a producer that is repeating a batch is the one that most needs to be remembered.
   */
  private readonly heardAtMs = new Map<string, number>();
  /** The producers that give way in the commit under way. */
  private readonly evicting: { id: string; silentSeconds: number }[] = [];
  private evictions = 0;

  constructor(
    private readonly limits: ProducerLimits,
    private readonly clock: JournalClock,
    private readonly log: Logger,
  ) {}

  get size(): number {
    return this.table.size;
  }

  restore(stored: ReadonlyMap<string, StoredProducer>): void {
    for (const [id, state] of stored) this.table.set(id, state);
    const oldestFirst = [...this.table].sort(([, a], [, b]) => a.seenAtMs - b.seenAtMs);
    for (const [id, { seenAtMs }] of oldestFirst) this.heardAtMs.set(id, seenAtMs);
  }

  rows(): Row[] {
    return [
      metric('meterd_producers_limit', 'The setting limits.max-producers.', this.limits.maxProducers),
      metric('meterd_producers_evicted_total', 'Silent producers that gave way to new ones.', this.evictions),
      metric('meterd_producers_refused_total', 'Joins that were refused for lack of room.', this.refusedJoins),
    ].flat();
  }

  join(
    id: string,
    token: string | undefined,
    description: string | undefined,
    journal: Recorder | undefined,
  ): CommitReply {
    const known = this.table.get(id);
    const { maxProducers } = this.limits;
    if (!known && this.table.size >= maxProducers && !this.evictLongestSilent(journal)) {
      this.refusedJoins++;
      this.log.warn({ id, limit: maxProducers }, 'a new producer was refused: see --limits.max-producers');
      return { outcome: 'too_many_producers' };
    }
    this.hear(id);
    if (known && token !== undefined && repeatsJoin(known, token)) {
      if (description !== undefined) this.setDescription(id, description);
      return { outcome: 'done', generation: known.generation };
    }
    // A generation is random rather than counted, so that none is issued twice even if the data directory is wiped.
    const check = token === undefined ? randomInt(TOKEN_CHECKS) : tokenCheck(token);
    const generation = randomInt(1, 2 ** 53 / TOKEN_CHECKS) * TOKEN_CHECKS + check;
    this.change(id, { generation, sequence: 0, token: token ?? '', seenAtMs: this.clock.nowMs }, journal);
    this.setDescription(id, description);
    return { outcome: 'done', generation };
  }

  leave(id: string, generation: number, journal: Recorder | undefined): CommitReply {
    const refusal = this.checkGeneration(id, generation);
    if (!refusal) this.forget(id, journal);
    return refusal ?? { outcome: 'done' };
  }

  describe(id: string, generation: number, description: string): CommitReply {
    const refusal = this.checkGeneration(id, generation);
    if (!refusal) this.setDescription(id, description);
    return refusal ?? { outcome: 'done' };
  }

  /** Returns why the batch is not counted, or nothing if it is the producer's next one. */
  check({ id, generation, sequence }: Origin): CommitReply | undefined {
    const refusal = this.checkGeneration(id, generation);
    if (refusal) return refusal;
    const expected = this.table.get(id)!.sequence + 1;
    if (sequence < expected) return { outcome: 'duplicate', describe: this.wanted.has(id) };
    return sequence > expected ? { outcome: 'sequence_gap', expected } : undefined;
  }

  /** Uses up the batch's sequence, and says whether the producer should describe itself. */
  advance({ id, sequence }: Origin, journal: Recorder | undefined): boolean {
    this.change(id, { ...this.table.get(id)!, sequence, seenAtMs: this.clock.nowMs }, journal);
    return this.wanted.has(id);
  }

  /** Whether what is known of the producer may still be taken back. */
  isChanging(id: string): boolean {
    return this.before.has(id);
  }

  /** Adds every producer to a checkpoint. It yields after each slice. */
  *copyTo(segment: SegmentRecorder): Generator<void> {
    let count = 0;
    for (const [id, producer] of this.table) {
      segment.encoder.producer(id, producer);
      segment.endLongFrame();
      if (++count % SLICE_PRODUCERS === 0) yield;
    }
  }

  forgetSilent(journal: Recorder | undefined): void {
    const sinceMs = this.clock.nowMs - FORGET_AFTER_MS;
    for (const [id, { seenAtMs }] of this.table) {
      if (seenAtMs >= sinceMs) continue;
      this.forget(id, journal);
      journal?.endLongFrame();
    }
  }

  commit(): void {
    for (const evicted of this.evicting) {
      this.evictions++;
      this.log.info(evicted, 'a silent producer gave way to a new one: see --limits.max-producers');
    }
    this.endChanges();
  }

  undo(): void {
    for (const [id, producer] of this.before) {
      if (producer?.generation !== this.table.get(id)?.generation) this.setDescription(id, undefined);
      if (producer) this.table.set(id, producer);
      else this.table.delete(id);
    }
    this.endChanges();
  }

  list(): ProducerListing[] {
    return Array.from(this.table, ([id, { generation, sequence }]) => {
      return { id, generation, sequence, description: this.descriptions.get(id) };
    });
  }

  /** Has the next acknowledgement to each producer that lacks a description ask for one. */
  askForDescriptions(): void {
    for (const id of this.table.keys()) if (!this.descriptions.has(id)) this.wanted.add(id);
  }

  private checkGeneration(id: string, generation: number): CommitReply | undefined {
    const known = this.table.get(id);
    if (!known) return { outcome: 'unknown_producer' };
    if (known.generation !== generation) return { outcome: 'fenced' };
    this.hear(id);
    return undefined;
  }

  private hear(id: string): void {
    this.heardAtMs.delete(id);
    this.heardAtMs.set(id, this.clock.liveMs);
  }

  /**
   * Forgets one producer, if any has been silent for long enough. No copy of its batches can count after that: each
   * names a generation that is never issued again. What it loses is the answer to whether its last batch counted, and
   * the silence shows that it has stopped asking. If it does ask, the client reports the batch as in doubt, and never
   * sends it under a new generation.
   */
  private evictLongestSilent(journal: Recorder | undefined): boolean {
    for (const [id, heardAtMs] of this.heardAtMs) {
      const silentMs = this.clock.nowMs - heardAtMs;
      if (silentMs < this.limits.producerSilenceMs) break;
      if (!this.table.has(id)) continue;
      this.forget(id, journal);
      this.evicting.push({ id, silentSeconds: Math.round(silentMs / 1000) });
      return true;
    }
    return false;
  }

  /** A forgotten producer keeps its place in `heardAtMs` until now, so that an undo finds it there. */
  private endChanges(): void {
    for (const id of this.before.keys()) if (!this.table.has(id)) this.heardAtMs.delete(id);
    this.before.clear();
    this.evicting.length = 0;
  }

  private forget(id: string, journal: Recorder | undefined): void {
    this.change(id, undefined, journal);
    this.setDescription(id, undefined);
  }

  private change(id: string, producer: ProducerState | undefined, journal: Recorder | undefined): void {
    if (!this.before.has(id)) this.before.set(id, this.table.get(id));
    if (producer) this.table.set(id, producer);
    else this.table.delete(id);
    journal?.producer(id, producer);
  }

  private setDescription(id: string, description: string | undefined): void {
    this.wanted.delete(id);
    this.descriptionChars += (description?.length ?? 0) - (this.descriptions.get(id)?.length ?? 0);
    this.descriptions.delete(id);
    if (description === undefined) return;
    this.descriptions.set(id, description);
    for (const oldest of this.descriptions.keys()) {
      if (this.descriptionChars <= MAX_DESCRIPTION_CHARS) break;
      this.setDescription(oldest, undefined);
    }
  }
}

/**
 * Tokens are not stored. After a restart the generation's check bits stand in for one, as long as the generation
 * is unused: a join whose answer was lost has sent no batch, and a chance match then loses nothing.
 */
function repeatsJoin(known: ProducerState, token: string): boolean {
  if (known.token !== undefined) return known.token === token;
  return known.sequence === 0 && known.generation % TOKEN_CHECKS === tokenCheck(token);
}

function tokenCheck(token: string): number {
  return createHash('sha256').update(token).digest().readUInt32LE() % TOKEN_CHECKS;
}
