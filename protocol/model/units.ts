const NUMBER = String.raw`\d+(?:\.\d*)?|\.\d+`;

/** In nanoseconds, so that `1.1s` and `500us` come out exact. Go takes both the micro sign and the Greek mu. */
const DURATION_UNITS: Record<string, number> = {
  ns: 1,
  us: 1e3,
  '\u00b5s': 1e3,
  '\u03bcs': 1e3,
  ms: 1e6,
  s: 1e9,
  m: 60e9,
  h: 3600e9,
  d: 86_400e9,
};
const DURATION_PART = new RegExp(`(${NUMBER})(${Object.keys(DURATION_UNITS).join('|')})`, 'gy');
/** Go counts nanoseconds in 63 bits: about 292 years. */
const MAX_DURATION_NS = 2 ** 63;

/** Milliseconds for Go's syntax (`5ms`, `1m30s`, `1.5h`, `0`) with `d` for days. As in Go, it may be negative. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let totalNs = 0;
  let length = 0;
  for (const [part, amount, unit] of unsigned.matchAll(DURATION_PART)) {
    totalNs += Math.round(Number(amount) * DURATION_UNITS[unit]);
    length += part.length;
  }
  if (length === 0 || length < unsigned.length || totalNs >= MAX_DURATION_NS) return undefined;
  return (text[0] === '-' && totalNs > 0 ? -totalNs : totalNs) / 1e6;
}

/** The short form that `parseDuration` reads back: `0s`, `250ms`, `1m30s`, `7d`. */
export function formatDuration(ms: number): string {
  if (ms < 0) return `-${formatDuration(-ms)}`;
  if (ms === 0) return '0s';
  if (ms < 1000) return `${Number(ms.toFixed(6))}ms`;
  let restMs = Math.round(ms);
  let text = '';
  for (const unit of ['d', 'h', 'm']) {
    const unitMs = DURATION_UNITS[unit] / 1e6;
    if (restMs >= unitMs) text += `${Math.floor(restMs / unitMs)}${unit}`;
    restMs %= unitMs;
  }
  return restMs > 0 ? `${text}${restMs / 1000}s` : text;
}

const SIZE = new RegExp(`^(${NUMBER}) ?(?:([kmgt])(?:i?b|i)?|b)?$`, 'i');
const SIZE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** Bytes for `1048576`, `512KiB` or `1.5GiB`. `MB` and `M` are powers of 1024 too. */
export function parseSize(text: string): number | undefined {
  const [, amount, prefix] = SIZE.exec(text) ?? [];
  if (amount === undefined) return undefined;
  const bytes = prefix ? Math.round(Number(amount) * 1024 ** ('kmgt'.indexOf(prefix.toLowerCase()) + 1)) : +amount;
  return Number.isSafeInteger(bytes) ? bytes : undefined;
}

/** For people, so rounded to one decimal: `512B`, `16MiB`, `1.5GiB`. */
export function formatSize(bytes: number): string {
  let power = 0;
  while (power < SIZE_UNITS.length - 1 && bytes >= 1024 ** (power + 1)) power++;
  return `${Number((bytes / 1024 ** power).toFixed(1))}${SIZE_UNITS[power]}`;
}
