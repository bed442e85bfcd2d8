import { MIB } from './kernel.mjs';

/** Three significant digits, or all that stand before the point. */
export function figure(value) {
  if (!Number.isFinite(value)) return '-';
  return value.toLocaleString(
    'en-US',
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

export const mib = (bytes) => bytes / MIB;

const BOUNDS = {
  'at most': (value, bound) => value <= bound,
  'at least': (value, bound) => value >= bound,
  below: (value, bound) => value < bound,
};

/** Prints Markdown as the results come, and keeps it. */
export class Report {
  markdown = '';
  /** Groups of bars for the chart: `{ title, bars: [{ name, value }] }`. */
  chart = [];
  verdicts = { met: 0, MISSED: 0 };
  /** Sections that failed and counts that were wrong. */
  faults = 0;
  #targets = [];

  print(text) {
    console.log(`${text}\n`);
    this.markdown += `${text}\n\n`;
  }

  /** `rows` are objects with the same keys, which head the columns. */
  table(title, rows) {
    if (rows.length === 0) return;
    const heads = Object.keys(rows[0]);
    const cells = rows.map((row) =>
      heads.map((head) => (typeof row[head] === 'string' ? row[head] : figure(row[head]))),
    );
    this.faults += cells.filter((row) => row.some((cell) => cell.includes('WRONG'))).length;
    const isText = heads.map((head) => typeof rows[0][head] === 'string');
    const widths = heads.map((head, at) => Math.max(3, head.length, ...cells.map((row) => row[at].length)));
    const rule = widths.map((width, at) => '-'.repeat(width - 1) + (isText[at] ? '-' : ':'));
    const pad = (cell, at) => (isText[at] ? cell.padEnd(widths[at]) : cell.padStart(widths[at]));
    this.print(`${title}:\n\n${[heads, rule, ...cells].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n')}`);
  }

  /** Holds a measured `value` against a bound. A value from a cell that did not run is NaN or undefined. */
  target(what, value, relation, bound) {
    if (value === undefined || Number.isNaN(value)) return;
    const verdict = BOUNDS[relation](value, bound) ? 'met' : 'MISSED';
    this.verdicts[verdict]++;
    this.#targets.push({ Target: what, Measured: value, Bound: `${relation} ${figure(bound)}`, Verdict: verdict });
  }

  endSection() {
    this.table('Targets', this.#targets.splice(0));
  }
}
