import type { Row } from '../../../protocol/model/row.js';
import { byKey, metric, type Values } from '../../telemetry/own-metrics.js';

/** What remote write reports about itself. */
export class WriteStats {
  readonly requests = { accepted: 0, retry: 0, refused: 0 };
  readonly droppedSamples = { refused: 0, too_old: 0, queue_full: 0 };
  samples = 0;
  sentBytes = 0;
  skippedPushes = 0;
  lastSuccessMs = 0;

  rows(queueBytes: number): Row[] {
    const own = (name: string, help: string, values: Values): Row[] =>
      metric(`meterd_remote_write_${name}`, help, values);
    return [
      own('requests_total', 'Attempts to send a request, by how they ended.', byKey('outcome', this.requests)),
      own('samples_total', 'Samples that the receiver accepted.', this.samples),
      own('samples_dropped_total', 'Samples that were given up.', byKey('cause', this.droppedSamples)),
      own('sent_bytes_total', 'Compressed bytes that the receiver accepted.', this.sentBytes),
      own('pushes_skipped_total', 'Pushes left out because the one before had not ended.', this.skippedPushes),
      own('queue_bytes', 'Memory held by requests that wait for the receiver.', queueBytes),
      own('last_success_timestamp_seconds', 'When a request was last accepted, or 0.', this.lastSuccessMs / 1000),
    ].flat();
  }
}
