import type { Label, Row } from '../../protocol/exposition/row.js';

/** What remote write reports about itself. */
export class WriteStats {
  readonly requests = { accepted: 0, retry: 0, refused: 0 };
  readonly droppedSamples = { refused: 0, too_old: 0, queue_full: 0 };
  samples = 0;
  sentBytes = 0;
  skippedPushes = 0;
  lastSuccessMs = 0;
  private readonly createdMs = Date.now();

  rows(queueBytes: number): Row[] {
    const row = (name: string, help: string, value: number, labels: Label[] = []): Row => ({
      id: 0,
      name: `meterd_remote_write_${name}`,
      labels,
      shape: { kind: name.endsWith('_total') ? 'counter' : 'gauge', help, ttlMs: 0 },
      createdMs: this.createdMs,
      value,
    });
    const rowsBy = (label: string, name: string, help: string, values: Record<string, number>): Row[] =>
      Object.entries(values).map(([key, value]) => row(name, help, value, [[label, key]]));
    return [
      ...rowsBy('outcome', 'requests_total', 'Attempts to send a request, by how they ended.', this.requests),
      row('samples_total', 'Samples that the receiver accepted.', this.samples),
      ...rowsBy('cause', 'samples_dropped_total', 'Samples that were given up.', this.droppedSamples),
      row('sent_bytes_total', 'Compressed bytes that the receiver accepted.', this.sentBytes),
      row('pushes_skipped_total', 'Pushes left out because the one before had not ended.', this.skippedPushes),
      row('queue_bytes', 'Memory held by requests that wait for the receiver.', queueBytes),
      row('last_success_timestamp_seconds', 'When a request was last accepted, or 0.', this.lastSuccessMs / 1000),
    ];
  }
}
