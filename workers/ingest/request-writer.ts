import { Refusal } from '../../protocol/model/refusal.js';
import type { MeterNames } from '../../protocol/relabel/config.js';
import type { RequestRules, ServedRequest } from '../../protocol/request/request.js';
import { type ApiGuard, RequestSampler, type RequestSamples } from '../../protocol/request/sampler.js';
import type { CurrentMapping } from './current-mapping.js';
import type { SampleWriter, Written } from './sample-writer.js';
import type { Sink } from './sinks/sink.js';

/** What became of a request that was counted. */
export interface CountedRequest {
  readonly samples: RequestSamples;
  /** Where its meter's sample went. */
  readonly written: Written;
  readonly writtenDuration: Written | Refusal | undefined;
}

/** Counts requests, from logs or spans, in their meters and in the histogram of durations. */
export class RequestWriter {
  private readonly currentSampler: () => RequestSampler;

  constructor(
    private readonly writer: SampleWriter,
    private readonly mapping: CurrentMapping,
    meters: MeterNames,
    guard: ApiGuard,
  ) {
    this.currentSampler = mapping.derive(
      () => new RequestSampler(meters, mapping.requestRules, mapping.mapper, mapping.labelRules, guard),
    );
  }

  get rules(): RequestRules {
    return this.mapping.requestRules;
  }

  /** It is replaced by a reload, so keep it no longer than a batch. */
  get sampler(): RequestSampler {
    return this.currentSampler();
  }

  /** Call it after `Pipeline.enter`. The caller tells the sink of a refusal. */
  write(request: ServedRequest, sink: Sink): CountedRequest | Refusal {
    const samples = this.sampler.sample(request);
    if (samples instanceof Refusal) return samples;
    const written = this.writer.write([samples.meter], sink);
    if (written instanceof Refusal) return written;
    // The duration is written apart, so that its refusal never costs the event.
    return { samples, written, writtenDuration: samples.duration && this.writer.write([samples.duration], sink) };
  }
}
