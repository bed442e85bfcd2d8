const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const FRACTION = new Intl.NumberFormat('en', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function whole(value: number): string {
  return value < 1e12 ? WHOLE.format(value) : COMPACT.format(value);
}

export function compact(value: number): string {
  return COMPACT.format(value);
}

export function decimal(value: number): string {
  if (value === 0 || value >= 100) return whole(value);
  if (value < 0.005) return '<0.01';
  return value < 1 ? value.toFixed(2) : FRACTION.format(value);
}

export function percent(share: number): string {
  return `${decimal(share * 100)}%`;
}

export function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 4);
  const scaled = size / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 10 ? 1 : 0))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function duration(seconds: number): string {
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days > 0) return `${days} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min` : `${Math.floor(seconds)} s`;
}

/** Local time, with the day unless it is today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  const day = date.toLocaleDateString('en', { month: 'short', day: 'numeric' });
  const isToday = date.toDateString() === new Date().toDateString();
  return `${isToday ? '' : `${day}, `}${date.toLocaleTimeString('en-GB')}`;
}

export function counted(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** A sender's text, cut to length, with the characters that would hide or reorder it spelled out. */
export function visible(text: string, maxLength = 120): string {
  const cut = text.length > maxLength ? `${text.slice(0, maxLength).replace(/\p{Cs}$/u, '')}…` : text;
  return cut.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}
