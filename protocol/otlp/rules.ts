export const METER_SOURCES = ['spans', 'metrics', 'none'] as const;

/** What a service's meters are made of. */
export type CountedFrom = (typeof METER_SOURCES)[number];

/** A source for one service, or with an empty name for all that have none of their own. */
export type MeterSourceChoice = readonly [service: string, source: CountedFrom];

/** The settings that say what OTLP becomes. They are plain data, so that they can be posted to a worker. */
export interface OtlpRules {
  /** Of two for one service, the later wins. */
  readonly meterSources: readonly MeterSourceChoice[];
  /** Keys of resource attributes, or the names that they have as labels. */
  readonly resourceLabels: readonly string[];
}

export const DEFAULT_OTLP_RULES: OtlpRules = { meterSources: [], resourceLabels: [] };

export function meterSourceOf({ meterSources }: OtlpRules, service: string): CountedFrom {
  const find = (name: string): CountedFrom | undefined => meterSources.findLast((each) => each[0] === name)?.[1];
  return find(service) ?? find('') ?? 'spans';
}
