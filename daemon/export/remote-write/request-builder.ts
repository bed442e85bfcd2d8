import { compressSync } from 'snappy';
import type { Row } from '../../../protocol/model/row.js';
import type { SeriesEncoder } from '../../../protocol/remote-write/series-encoder.js';
import type { AppendBuffer } from '../../../protocol/wire/append-buffer.js';
import type { BufferPool } from '../../commit/buffer-pool.js';
import type { SampleClock } from './sample-clock.js';
import { REPORT_SPAN_MS, type SeriesNews, type Timeline } from './timeline.js';

/** The limit before compression. It is just under the pool's default limit, so that the buffer is reused. */
const MAX_REQUEST_BYTES = 1_000_000;

export interface CompressedRequest {
  readonly body: Buffer;
  readonly samples: number;
  readonly timeMs: number;
  /** The highest id among its series that are not removed. */
  readonly highestId: number;
}

interface OpenRequest {
  readonly out: AppendBuffer;
  readonly timeMs: number;
  samples: number;
  highestId: number;
}

/**
 * Packs rows into requests of bounded size. A row is never split, so one that is over a bound by itself goes alone.
 *
 * Rows come in rounds, each with times later than those of the round before.
 * Live and removed series never share a round, so a series that ends and comes back is told in that order.
 */
export class RequestBuilder {
  private draft: OpenRequest | undefined;
  private round: 'live' | 'removed' | undefined;

  constructor(
    private readonly encoder: SeriesEncoder,
    private readonly clock: SampleClock,
    private readonly timeline: Timeline,
    private readonly pool: BufferPool,
    private readonly maxSamples: number,
    private readonly onRequest: (request: CompressedRequest) => void,
  ) {}

  add(row: Row, news: SeriesNews): void {
    const round = news.isRemoved ? 'removed' : 'live';
    if (round !== this.round) this.endRound();
    let draft = this.draft ?? this.open();
    this.round = round;

    const times = this.timeline.place(row, news);
    const lengthBefore = draft.out.length;
    const samples = this.encoder.append(draft.out, row, times);
    if (lengthBefore > 0 && (draft.samples + samples > this.maxSamples || draft.out.length > MAX_REQUEST_BYTES)) {
      draft.out.length = lengthBefore;
      this.flush();
      draft = this.open();
      this.encoder.append(draft.out, row, times);
    }
    draft.samples += samples;
    if (!news.isRemoved) draft.highestId = Math.max(draft.highestId, row.id);
  }

  endRound(): void {
    this.flush();
    this.round = undefined;
  }

  /** Completes the request that is under way, if any. */
  flush(): void {
    if (!this.draft) return;
    const { out, ...facts } = this.draft;
    this.draft = undefined;
    // Without the copy, the body would hold on to memory the size of the input for as long as it is queued.
    const body = compressSync(out.contents(), { copyOutputData: true });
    this.pool.release(out);
    if (facts.samples > 0) this.onRequest({ body, ...facts });
  }

  private open(): OpenRequest {
    const timeMs = this.clock.next(this.round ? 0 : REPORT_SPAN_MS);
    this.timeline.moveTo(timeMs);
    return (this.draft = { out: this.pool.acquire(), timeMs, samples: 0, highestId: 0 });
  }
}
