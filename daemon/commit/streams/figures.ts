/** What became of a point, as the daemon's own metrics count it. */
export const OUTCOMES = ['counted', 'baseline', 'reset', 'not_newer', 'overlapping', 'no_room'] as const;

export const enum Outcome {
  Counted,
  Baseline,
  Reset,
  NotNewer,
  Overlapping,
  NoRoom,
}

export interface StreamFigures {
  readonly streams: number;
  readonly forgotten: number;
  /** What all that is kept of streams takes. */
  readonly bytes: number;
  /** The points of streams, by what became of them. */
  readonly points: Readonly<Record<string, number>>;
  /** The metric in which two writers were last seen to share a stream, if that was lately. */
  readonly overlappingMetric?: string;
}
