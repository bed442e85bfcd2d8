import { ONLY_BUILT_IN } from '../../protocol/logs/built-in.js';
import type { LogFormats } from '../../protocol/logs/format.js';
import { Mapper } from '../../protocol/mapping/mapper.js';
import type { OtlpRules } from '../../protocol/otlp/rules.js';
import type { MeterNames } from '../../protocol/relabel/config.js';
import { LabelRules } from '../../protocol/relabel/label-rules.js';
import { DEFAULT_REQUEST_RULES, type RequestRules } from '../../protocol/request/request.js';
import type { Mapping } from '../messages/task.js';
import type { Epochs } from '../store/epochs.js';
import type { Policy } from '../store/metric-names.js';

export interface MappingSource {
  /** The mapping to start with. */
  readonly mapping: Mapping;
  /** Gives the newest mapping that the main thread has posted, if there is one. */
  readonly takeMapping: () => Mapping | undefined;
  readonly isSettled: () => boolean;
}

/** The mapping and the label rules that a worker goes by. A reload replaces them between two batches. */
export class CurrentMapping implements Policy {
  mapper!: Mapper;
  labelRules!: LabelRules;
  requestRules!: RequestRules;
  logFormats!: LogFormats;
  otlpRules: OtlpRules | undefined;
  mappingVersion = 0;
  readonly isSettled: () => boolean;

  constructor(
    private readonly source: MappingSource,
    private readonly epochs: Epochs,
    private readonly meters: MeterNames,
  ) {
    this.take(source.mapping);
    this.isSettled = source.isSettled;
  }

  /** Takes a newer mapping if the shared memory says that one was posted, and returns whether it did. */
  update(): boolean {
    const next = this.epochs.mappingVersion > this.mappingVersion && this.source.takeMapping();
    if (next) this.take(next);
    return Boolean(next);
  }

  /** Returns a function that gives what `make` made. It is made on first use, and again after each reload. */
  derive<Made>(make: () => Made): () => Made {
    let made: Made | undefined;
    let version = 0;
    return () => {
      if (made === undefined || version !== this.mappingVersion) [made, version] = [make(), this.mappingVersion];
      return made;
    };
  }

  private take(next: Mapping): void {
    this.mapper = new Mapper(next.config);
    this.labelRules = new LabelRules(this.meters, next.labelRules);
    this.requestRules = next.requestRules ?? DEFAULT_REQUEST_RULES;
    this.logFormats = next.logFormats ?? ONLY_BUILT_IN;
    this.otlpRules = next.otlpRules;
    this.mappingVersion = next.version;
  }
}
