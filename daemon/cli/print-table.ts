import { printable } from '../../protocol/model/printable.js';
import { print } from './print.js';

/** No column is padded beyond this, so that one long name cannot push every row's figures out of sight. */
const MAX_PADDED_WIDTH = 60;

/** Prints rows under their titles. The columns whose titles are in `numeric` are aligned to the right. */
export async function printTable(
  titles: readonly string[],
  numeric: readonly string[],
  rows: readonly (readonly string[])[],
): Promise<void> {
  // string-width is an ES module, which `require` cannot load on Node 20.18.
  const { default: widthOf } = await import('string-width');
  const lines = [titles, ...rows].map((row) => row.map(printable));
  const widths = titles.map((_, column) =>
    lines.reduce((width, cells) => Math.max(width, Math.min(widthOf(cells[column]), MAX_PADDED_WIDTH)), 0),
  );
  for (const cells of lines) {
    const padded = cells.map((cell, column) => {
      const padding = ' '.repeat(Math.max(widths[column] - widthOf(cell), 0));
      return numeric.includes(titles[column]) ? padding + cell : cell + padding;
    });
    print(padded.join('  ').trimEnd());
  }
}
