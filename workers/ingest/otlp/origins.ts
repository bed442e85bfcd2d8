import { Refusal } from '../../../protocol/model/refusal.js';
import { ByteKey } from '../../../protocol/otlp/byte-key.js';
import { hashOfScope, type IdentityHash, type OtlpResource, readResource } from '../../../protocol/otlp/identity.js';
import { labelNameOf } from '../../../protocol/otlp/names.js';
import { DEFAULT_OTLP_RULES, type CountedFrom, meterSourceOf } from '../../../protocol/otlp/rules.js';
import type { ByteRange, WireReader } from '../../../protocol/otlp/wire-reader.js';
import type { Budget } from '../../store/budget.js';
import { KeyCache } from './key-cache.js';

/** A resource, with what the settings say of it. */
export interface KnownResource extends OtlpResource {
  /** Two resources with one number have the same labels, so the processes of a service share what is cached. */
  readonly labelsNumber: number;
  readonly meterSource: CountedFrom;
}

const RESOURCE_BYTES = 400;
const SCOPE_BYTES = 64;
const MAX_LABEL_SETS = 4096;
/** Longer labels are refused later, and are not worth keeping here. */
const MAX_LABEL_SET_CHARS = 1024;

/** Knows the resources and scopes that a worker has seen, by their bytes. */
export class Origins {
  private readonly resources: KeyCache<KnownResource>;
  private readonly scopes: KeyCache<IdentityHash>;
  private readonly labelSets = new Map<string, number>();
  private lastNumber = 0;
  private readonly key = new ByteKey();

  constructor(budget: Budget, limitBytes: number) {
    this.resources = new KeyCache(budget, (limitBytes * 7) / 8, RESOURCE_BYTES);
    this.scopes = new KeyCache(budget, limitBytes / 8, SCOPE_BYTES);
  }

  /** Call it when the rules have changed. */
  clear(): void {
    this.resources.clear();
  }

  resource(wire: WireReader, range: ByteRange, rules = DEFAULT_OTLP_RULES): KnownResource {
    let known = this.resources.get(this.keyOf(wire, range));
    if (known) return known;
    const { hash, service, labels } = readResource(wire, range, rules.resourceLabels.map(labelNameOf));
    const labelsNumber = this.numberOf(labels instanceof Refusal ? '' : JSON.stringify(labels));
    known = { hash, service, labels, labelsNumber, meterSource: meterSourceOf(rules, service) };
    this.resources.set(this.key, known);
    return known;
  }

  scope(wire: WireReader, range: ByteRange): IdentityHash {
    let hash = this.scopes.get(this.keyOf(wire, range));
    if (!hash) this.scopes.set(this.key, (hash = hashOfScope(wire, range)));
    return hash;
  }

  private keyOf(wire: WireReader, range: ByteRange): ByteKey {
    this.key.begin(0);
    this.key.addRange(wire, range);
    return this.key;
  }

  /** A set that was forgotten gets a new number, which costs only the entries that were cached under its old one. */
  private numberOf(labels: string): number {
    const { labelSets } = this;
    let number = labelSets.get(labels);
    if (number !== undefined) return number;
    if (labelSets.size >= MAX_LABEL_SETS) labelSets.clear();
    number = this.lastNumber = (this.lastNumber + 1) | 0;
    if (labels.length <= MAX_LABEL_SET_CHARS) labelSets.set(labels, number);
    return number;
  }
}
