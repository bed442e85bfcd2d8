import { type Point, shapeOfPoint } from '../../../protocol/model/point.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import type { Label } from '../../../protocol/model/row.js';
import { OTLP_SOURCE } from '../../../protocol/model/sample.js';
import type { Attribute } from '../../../protocol/otlp/attributes.js';
import { ByteKey } from '../../../protocol/otlp/byte-key.js';
import { factsOf, requestOf } from '../../../protocol/otlp/conventions.js';
import { hashOfPoint, NOT_UTF8 } from '../../../protocol/otlp/identity.js';
import type { MetricReader } from '../../../protocol/otlp/metric-reader.js';
import { seriesLabelsOf, seriesNameOf } from '../../../protocol/otlp/point-series.js';
import type { WireReader } from '../../../protocol/otlp/wire-reader.js';
import type { SlotTable } from '../../store/slot-table.js';
import type { Pipeline } from '../pipeline.js';
import { type KeptSlot, KeptSlots } from './kept-slots.js';
import { KeyCache } from './key-cache.js';
import type { KnownResource } from './origins.js';

/** Where the points of one key count. */
export interface PointRoute {
  /** The halves of the hash of name and attributes. */
  readonly high: number;
  readonly low: number;
  readonly series: KeptSlot;
  readonly meter: KeptSlot;
  /** Why the series or the meter is missing. The other of the two still counts. */
  readonly refusal: Refusal | undefined;
}

const ROUTE_BYTES = 160;
/** A longer description is cut, since every scrape repeats it. */
const MAX_HELP_BYTES = 1024;

/** Leads from a point to its series, and to its meter if it has one. A point like an earlier one costs no string. */
export class PointRoutes {
  /** How many points were named the slow way. */
  misses = 0;
  private readonly routes: KeyCache<PointRoute>;
  private readonly kept: KeptSlots;
  private readonly key = new ByteKey();

  constructor(
    private readonly pipeline: Pipeline,
    { slots, budget }: SlotTable,
    cacheBytes: number,
  ) {
    this.routes = new KeyCache(budget, cacheBytes, ROUTE_BYTES);
    this.kept = new KeptSlots(pipeline.samples, slots);
  }

  /** Call it when the rules have changed. */
  clear(): void {
    this.routes.clear();
  }

  /** The route of the latest point of `metric`, if it is known. */
  known(metric: MetricReader, resource: KnownResource, hasMeter: boolean): PointRoute | undefined {
    const { key, kept } = this;
    key.begin(resource.labelsNumber);
    key.addWord(+hasMeter);
    metric.addToKey(key);
    const route = this.routes.get(key);
    return route && kept.isValid(route.series) && kept.isValid(route.meter) ? route : undefined;
  }

  /** Works out the route that `known` has just failed to find. */
  find(
    wire: WireReader,
    metric: MetricReader,
    point: Point,
    { labels }: KnownResource,
    hasMeter: boolean,
  ): PointRoute | Refusal {
    const { kept } = this;
    this.misses++;
    const [name, unit, attributes] = [wire.text(metric.name), wire.text(metric.unit), metric.attributes()];
    if (labels instanceof Refusal) return labels;
    if (!wire.isUtf8(metric.name, name) || attributes.some(({ isWellFormed }) => !isWellFormed)) return NOT_UTF8;
    const seriesName = seriesNameOf(name, unit, point.kind);
    if (seriesName instanceof Refusal) return seriesName;

    const shape = shapeOfPoint(point, wire.excerpt(metric.description, MAX_HELP_BYTES));
    const { labelRules } = this.pipeline.mapping;
    const target = labelRules.targetOf(seriesName, seriesLabelsOf(attributes, labels), shape, OTLP_SOURCE);
    const series = target instanceof Refusal ? target : kept.slotFor(target);
    if (series instanceof Refusal && !hasMeter) return series;
    const [meter, isAdmitted] = hasMeter ? this.meterOf(attributes, labels) : [kept.none, true];
    const { high, low } = hashOfPoint(name, unit, attributes);
    const route: PointRoute = {
      high,
      low,
      series: series instanceof Refusal ? kept.none : series,
      meter: meter instanceof Refusal ? kept.none : meter,
      refusal: series instanceof Refusal ? series : meter instanceof Refusal ? meter : undefined,
    };
    if (isAdmitted && kept.isSettled(series) && kept.isSettled(meter)) this.routes.set(this.key, route);
    return route;
  }

  private meterOf(attributes: Attribute[], labels: readonly Label[]): [KeptSlot | Refusal, isAdmitted: boolean] {
    const samples = this.pipeline.requests.sampler.sample({ ...requestOf(factsOf(attributes)), labels });
    if (samples instanceof Refusal) return [samples, false];
    return [this.kept.slotFor(samples.meter.target), samples.isAdmitted];
  }
}
