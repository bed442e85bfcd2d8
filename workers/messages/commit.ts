// What a worker asks the coordinator to put on disk, and the answer.

/** Which batch of which producer this is. It lets a batch that is sent twice count once. */
export interface Origin {
  readonly id: string;
  readonly generation: number;
  readonly sequence: number;
}

export interface BatchRequest {
  readonly type: 'batch';
  readonly changes: Float64Array;
  /** As `PointList` packs them. */
  readonly points?: Float64Array;
  /** A refused batch is sent too: it may be a duplicate, and its slots must be given back. */
  readonly isRefused: boolean;
  readonly origin?: Origin;
  /** Of a request that has no producer and must count once. Its first 16 bytes are used. */
  readonly digest?: Uint8Array;
}

export type CommitRequest =
  | BatchRequest
  | { readonly type: 'join'; readonly id: string; readonly token?: string; readonly description?: string }
  | { readonly type: 'describe'; readonly id: string; readonly generation: number; readonly description: string }
  | { readonly type: 'leave'; readonly id: string; readonly generation: number };

export interface CommitReply {
  readonly outcome:
    | 'done'
    | 'duplicate'
    | 'refused'
    /** A series of the batch was removed before its commit, so the worker must read the batch again. */
    | 'stale'
    | 'sequence_gap'
    | 'fenced'
    | 'unknown_producer'
    | 'too_many_producers'
    | 'journal_unavailable'
    /** The batch was counted before, but a crash could now take that back. */
    | 'journal_in_doubt';
  /** After a join. */
  readonly generation?: number;
  /** After a gap: the sequence that should have come. */
  readonly expected?: number;
  /** Whether the producer should send its description again. */
  readonly describe?: boolean;
  /** The tags of the points whose streams found no room. The rest of the batch has counted. */
  readonly refusedPoints?: readonly number[];
  /** By `Point.tally`: how much the counts of those points have grown. It may have holes. */
  readonly tallies?: readonly number[];
  /** After a removal, which only the web port asks for: how many series were removed. */
  readonly removed?: number;
}
