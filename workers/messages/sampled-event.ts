/** One event of a failing meter. A text that the event lacks is empty. */
export interface SampledEvent {
  /** As `seriesOf` packs it. It is 0 for a span whose meter comes from a histogram, and does not exist yet. */
  readonly series: number;
  /** The meter's labels after all rules, as the text format spells them. */
  readonly labelText: string;
  readonly count: number;
  readonly timeMs: number;
  readonly sender: string;
  readonly traceId: string;
  readonly message: string;
}
