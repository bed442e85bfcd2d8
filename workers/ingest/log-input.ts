import type { Label } from '../../protocol/model/row.js';

/** Says that lines are a log of some format, and takes note of what became of them until `LogTally` collects that. */
export class LogInput {
  /** Lines that were requests, whether they were then counted or refused. */
  requests = 0;
  skipped = 0;
  /** One of the skipped lines. */
  skippedLine = '';

  /** The sender gives `labels` to every request. */
  constructor(
    readonly format: string,
    readonly labels: readonly Label[] = [],
  ) {}
}
