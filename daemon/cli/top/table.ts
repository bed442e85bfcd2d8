import { printable } from '../../../protocol/model/printable.js';
import type { ListedMeter } from '../../../protocol/api/web-port.js';

interface Column {
  readonly title: string;
  readonly isNumber?: boolean;
  /** On a narrow terminal, the columns that have this number are left out, the lowest first. */
  readonly dropOrder?: number;
  text(meter: ListedMeter): string;
}

const COLUMNS: readonly Column[] = [
  { title: 'API', text: ({ api }) => api ?? '-' },
  { title: 'ERROR', text: ({ error }) => error ?? '-' },
  { title: '1M/s', isNumber: true, text: ({ m1Rate }) => rateText(m1Rate) },
  { title: '5M/s', isNumber: true, dropOrder: 3, text: ({ m5Rate }) => rateText(m5Rate) },
  { title: '15M/s', isNumber: true, dropOrder: 2, text: ({ m15Rate }) => rateText(m15Rate) },
  { title: 'MEAN/s', isNumber: true, dropOrder: 1, text: ({ meanRate }) => rateText(meanRate) },
  { title: 'COUNT', isNumber: true, text: ({ count }) => String(Number(count.toFixed(2))) },
  { title: 'LABELS', text: ({ labels }) => Array.from(Object.entries(labels), (label) => label.join('=')).join(',') },
];
const GAP = '  ';
/** No column is padded beyond this, so that one long name cannot push every row's figures out of sight. */
const MAX_PADDED_WIDTH = 40;
const MIN_TEXT_WIDTH = 6;
const GRAPHEMES = new Intl.Segmenter();

/** Gives the number of terminal cells that a text takes. */
export type WidthOf = (text: string) => number;

/** Returns a heading and a line for each meter. No line is wider than `maxWidth` or has a control character. */
export function meterTable(meters: readonly ListedMeter[], widthOf: WidthOf, maxWidth = Infinity): string[] {
  const hasLabels = meters.some(({ labels }) => Object.keys(labels).length > 0);
  let columns = COLUMNS.slice(0, hasLabels ? undefined : -1).map((column) => {
    const cells = [column.title, ...meters.map((meter) => printable(column.text(meter)))];
    const widest = cells.reduce((width, cell) => Math.max(width, widthOf(cell)), 0);
    return { ...column, cells, width: Math.min(widest, MAX_PADDED_WIDTH) };
  });
  const excess = (): number => columns.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length) - maxWidth;
  for (let order = 1; order <= 3 && excess() > 0; order++) columns = columns.filter((c) => c.dropOrder !== order);
  const texts = columns.filter(({ isNumber }) => !isNumber);
  while (excess() > 0) {
    const widest = texts.reduce((a, b) => (a.width > b.width ? a : b));
    if (widest.width <= MIN_TEXT_WIDTH) break;
    widest.width--;
  }

  return columns[0].cells.map((_, row) => {
    const cells = columns.map(({ cells, width, isNumber }, i) => {
      const text = maxWidth === Infinity || i === columns.length - 1 ? cells[row] : fitted(cells[row], width, widthOf);
      const padding = ' '.repeat(Math.max(width - widthOf(text), 0));
      return isNumber ? padding + text : text + padding;
    });
    return fitted(cells.join(GAP).trimEnd(), maxWidth, widthOf);
  });
}

/** Cuts `text` to at most `width` cells of a terminal, and never inside an emoji or an accented letter. */
export function fitted(text: string, width: number, widthOf: WidthOf): string {
  if (width === Infinity || widthOf(text) <= width) return text;
  let kept = '';
  let room = width - 1;
  for (const { segment } of GRAPHEMES.segment(text)) {
    if ((room -= widthOf(segment)) < 0) break;
    kept += segment;
  }
  return `${kept}…`;
}

function rateText(rate: number): string {
  return rate > 0 && rate < 0.005 ? '<0.01' : rate.toFixed(2);
}
