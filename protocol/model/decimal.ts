const DECIMAL = /^[ \t]*[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?[ \t]*$/;

/** Whether `text` is written as a decimal number. `Number` alone would take "", "0x10" and "Infinity". */
export function isDecimal(text: string): boolean {
  return DECIMAL.test(text);
}

/** The value of a finite decimal number, else NaN. */
export function parseDecimal(text: string): number {
  const value = isDecimal(text) ? Number(text) : NaN;
  return Number.isFinite(value) ? value : NaN;
}

/** Dashboards match `le` and `quantile` as text, so they must read as Go's `%g` prints them. */
export function spellAsGo(value: number): string {
  const [digits, power] = value.toExponential().split('e');
  const exponent = Number(power);
  if (exponent >= -4 && exponent < 6) return String(value);
  return `${digits}e${power[0]}${power.slice(1).padStart(2, '0')}`;
}
