/**
 * - `invalid_event`, `buffer_full`, `closed`: the call returned false.
 * - `refused`: a daemon refused to count the event.
 * - `undelivered`: no daemon took the event in time, so it was not counted.
 * - `in_doubt`: the event was sent, and may or may not have been counted.
 */
export type LossCode = 'invalid_event' | 'buffer_full' | 'closed' | 'refused' | 'undelivered' | 'in_doubt';

/** Reports events that were not counted, or are not known to have been. */
export class LossError extends Error {
  override readonly name = 'LossError';
  /** This is the cause of the first loss. */
  readonly code: LossCode;
  /** This is the sum of the lost counts, with 1 for each value of a timer or a gauge. */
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
