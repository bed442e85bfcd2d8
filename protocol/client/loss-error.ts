/**
 * - `invalid_event`, `buffer_full`, `closed`: `mark` returned false.
 * - `refused`: a daemon would not count it.
 * - `undelivered`: no daemon took it in time. It was not counted.
 * - `in_doubt`: it was sent, and may or may not have been counted.
 */
export type LossCode = 'invalid_event' | 'buffer_full' | 'closed' | 'refused' | 'undelivered' | 'in_doubt';

/** Events that were not counted, or are not known to be. */
export class LossError extends Error {
  override readonly name = 'LossError';
  /** The cause of the first loss. */
  readonly code: LossCode;
  /** The sum of the counts of the marks. */
  readonly events: number;

  constructor(
    message: string,
    readonly eventsByCode: Readonly<Partial<Record<LossCode, number>>>,
  ) {
    super(message);
    this.code = Object.keys(eventsByCode)[0] as LossCode;
    this.events = Object.values(eventsByCode).reduce((sum, events) => sum + events, 0);
  }
}
