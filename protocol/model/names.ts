const VALID = /^[a-zA-Z_]\w*$/;

/** Whether the text can be the name of a label or a metric as it is. */
export function isValidName(text: string): boolean {
  return VALID.test(text);
}

/** Makes a Prometheus name: `_` for each other character and for each run of dashes, and before a leading digit. */
export function escapeName(name: string): string {
  if (VALID.test(name)) return name;
  const escaped = name.replace(/-+|\W/gu, '_');
  return name[0] >= '0' && name[0] <= '9' ? `_${escaped}` : escaped;
}

export const OVERFLOW_LABEL = 'meterd_overflow';

const PROCESS_METRICS = new Set([
  'process_cpu_seconds_total',
  'process_max_fds',
  'process_open_fds',
  'process_resident_memory_bytes',
  'process_start_time_seconds',
  'process_virtual_memory_bytes',
]);

export function isReservedName(name: string): boolean {
  return name.startsWith('meterd_') || (name.startsWith('process_') && PROCESS_METRICS.has(name));
}

export function isReservedLabel(name: string): boolean {
  return name.startsWith('__') || name === OVERFLOW_LABEL;
}

/** The `error` of a success. */
export const NO_ERROR = 'NONE';
/** Where events count, unless the daemon's settings say otherwise. */
export const DEFAULT_EVENTS_METRIC = 'api_events_total';
export const DEFAULT_API_LABEL = 'api';
export const SERVICE_LABEL = 'service';
export const DURATION_METRIC = 'api_duration_seconds';

/** Whether a meter keeps the label when it finds no room for the others. */
export function staysInReserve(label: string, apiLabel: string): boolean {
  return label === apiLabel || label === 'error' || label === SERVICE_LABEL;
}
