const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const LONG = new Intl.NumberFormat('en', { maximumSignificantDigits: 6 });
const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export function whole(value: number): string {
  return Math.abs(value) < 1e15 ? WHOLE.format(value) : value.toExponential(2);
}

export function compact(value: number): string {
  return COMPACT.format(value);
}

/** A count or a rate. Sampled events count in fractions, and one that is not 0 never reads as 0. */
export function decimal(value: number): string {
  if (value === 0 || value >= 100) return whole(value);
  return value < 0.01 ? '<0.01' : SHORT.format(value < 1 ? Number(value.toFixed(2)) : value);
}

/** The value of any series, which may be negative, tiny, huge or missing. */
export function measure(value: number | null | undefined): string {
  if (value === null || value === undefined) return '–';
  if (value !== 0 && Math.abs(value) < 1e-6) return value.toExponential(2);
  return Math.abs(value) >= 1e5 ? whole(value) : LONG.format(value);
}

/** Only all reads as 100%. */
export function percent(part: number, all: number): string {
  if (all <= 0) return '–';
  return part < all && part / all > 0.999 ? '>99.9%' : `${decimal(Math.min(part / all, 1) * 100)}%`;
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

export function ago(time: string, nowMs: number): string {
  const seconds = (nowMs - Date.parse(time)) / 1000;
  return seconds < 10 ? 'just now' : `${duration(seconds)} ago`;
}

export function hourAndMinute(timeMs: number): string {
  return new Date(timeMs).toLocaleTimeString('en-GB', { timeStyle: 'short' });
}

/** Local time, with the day unless it is today. */
export function clock(time: string | number): string {
  const date = new Date(time);
  const day = date.toLocaleDateString('en', { month: 'short', day: 'numeric' });
  const isToday = date.toDateString() === new Date().toDateString();
  return `${isToday ? '' : `${day}, `}${date.toLocaleTimeString('en-GB')}`;
}

export function counted(count: number, noun: string): string {
  return `${decimal(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

/** Runs of characters that have no shape, pass for a blank, or reorder the text around them. */
export const INVISIBLE = /((?:(?! )[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])+)/gu;

/** Names each character by its code, like `U+200B`. A run of one is named once, so that it cannot fill the screen. */
export function spelledOut(characters: string): string[] {
  return [...characters.matchAll(/(.)\1*/gsu)].map(([run, character]) => {
    const code = `U+${character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, '0')}`;
    return run === character ? code : `${code}×${run.length / character.length}`;
  });
}

/** A sender's text for a place that holds only a string, such as the tab's title. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, (run) => `<${spelledOut(run).join(' ')}>`);
}
