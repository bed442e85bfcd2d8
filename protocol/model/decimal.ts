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
