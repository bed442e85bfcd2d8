import { hasCount } from '../../../protocol/model/point.js';
import { SERVER_DURATIONS } from '../../../protocol/otlp/conventions.js';
import type { Envelope } from '../../../protocol/otlp/envelope.js';
import { KnownKeys } from '../../../protocol/otlp/known-keys.js';
import { MetricReader } from '../../../protocol/otlp/metric-reader.js';
import type { WireReader } from '../../../protocol/otlp/wire-reader.js';

const NAMES = [...SERVER_DURATIONS.keys()];
const KNOWN_NAMES = new KnownKeys(NAMES);
/** By a name's index: that of the name which has replaced it, or -1. */
const SUCCESSORS = NAMES.map((name) => NAMES.indexOf(SERVER_DURATIONS.get(name) ?? ''));
const MAX_REMEMBERED = 16_384;

/**
 * Tells which histograms count a server's requests. A library may send one under its old and its new name at once, and
 * then only the new one does.
 */
export class ServerDurations {
  /** The scopes of processes that have sent both, with the old name. A Collector may part the two in a later request. */
  private readonly superseded = new Set<string>();
  /** The names in the scope that is being read, a bit for each. */
  private readonly namesInScope = new WeakMap<Envelope, { scopeStart: number; names: number }>();

  /** `origin` is a hash of the metric's resource and scope. */
  countsRequests(wire: WireReader, envelope: Envelope, metric: MetricReader, origin: [number, number]): boolean {
    const index = indexOf(wire, metric);
    if (index < 0 || SUCCESSORS[index] < 0) return index >= 0;
    const id = `${index} ${origin.join()}`;
    if (this.superseded.has(id)) return false;
    if (!(this.namesOf(wire, envelope) & (1 << SUCCESSORS[index]))) return true;
    if (this.superseded.size >= MAX_REMEMBERED) this.superseded.delete(this.superseded.values().next().value!);
    this.superseded.add(id);
    return false;
  }

  private namesOf(wire: WireReader, envelope: Envelope): number {
    const known = this.namesInScope.get(envelope);
    if (known?.scopeStart === envelope.scopeStart) return known.names;
    const metric = new MetricReader(wire);
    let names = 0;
    for (const item of envelope.itemsOfScope()) {
      metric.read(item);
      const index = indexOf(wire, metric);
      if (index >= 0) names |= 1 << index;
    }
    this.namesInScope.set(envelope, { scopeStart: envelope.scopeStart, names });
    return names;
  }
}

function indexOf(wire: WireReader, metric: MetricReader): number {
  return hasCount(metric.kind) ? KNOWN_NAMES.indexOf(wire, metric.name) : -1;
}
