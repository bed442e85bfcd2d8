import { Mapper } from '../../protocol/mapping/mapper.js';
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

/** The mapping that a worker goes by. A reload replaces it between two batches. */
export class CurrentMapping implements Policy {
  mapper: Mapper;
  mappingVersion: number;
  readonly isSettled: () => boolean;

  constructor(
    private readonly source: MappingSource,
    private readonly epochs: Epochs,
  ) {
    this.mapper = new Mapper(source.mapping.config);
    this.mappingVersion = source.mapping.version;
    this.isSettled = source.isSettled;
  }

  /** Takes a newer mapping if the shared memory says that one was posted, and returns whether it did. */
  update(): boolean {
    const next = this.epochs.mappingVersion > this.mappingVersion && this.source.takeMapping();
    if (next) [this.mapper, this.mappingVersion] = [new Mapper(next.config), next.version];
    return Boolean(next);
  }
}
