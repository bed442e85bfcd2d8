import type { RecentWindow } from '../../../protocol/api/web-port.js';
import { printable } from '../../../protocol/model/printable.js';
import { ageText, countText, percentText, rateText } from './figures.js';
import { fittedLabels, labelsText, withoutSharedStart } from './labels.js';
import { ageMsOf, type TopMeter, type TopReading } from './reader.js';

interface Column {
  readonly title: string;
  readonly isNumber?: boolean;
  /** Returns nothing if the daemon does not say. A column that has nothing for any meter is left out. */
  text(meter: TopMeter, ratios: ReadonlyMap<string | null, number>): string | undefined;
}

const recentColumn = (window: RecentWindow): Column => ({
  title: `IN_${window.toUpperCase()}`,
  isNumber: true,
  text: ({ recent }) => recent && countText(recent[window]),
});

const COLUMNS: readonly Column[] = [
  { title: 'API', text: ({ api }) => api ?? '-' },
  { title: 'ERROR', text: ({ error }) => error ?? '-' },
  { title: '1M/s', isNumber: true, text: ({ m1Rate }) => rateText(m1Rate) },
  { title: '5M/s', isNumber: true, text: ({ m5Rate }) => rateText(m5Rate) },
  { title: '15M/s', isNumber: true, text: ({ m15Rate }) => rateText(m15Rate) },
  { title: 'MEAN/s', isNumber: true, text: ({ meanRate }) => rateText(meanRate) },
  { title: 'COUNT', isNumber: true, text: ({ count }) => countText(count) },
  recentColumn('1m'),
  recentColumn('5m'),
  recentColumn('1h'),
  {
    title: 'API_ERR%',
    isNumber: true,
    text: ({ api, recent }, ratios) => recent && (ratios.has(api) ? percentText(ratios.get(api)!) : '-'),
  },
  { title: 'AGE', isNumber: true, text: (meter) => meter.firstSeen && ageText(ageMsOf(meter)) },
  { title: 'LABELS', text: (meter) => labelsText(meter) || undefined },
];
/** What a narrow terminal does without, in order: a column by its title, or the width of texts beyond a number. */
const SAVINGS = ['MEAN/s', '15M/s', '5M/s', 'IN_1H', 'IN_1M', 24, 'AGE', 11, 'IN_5M', 'API_ERR%', 6];
const GAP = '  ';
/** No column is padded beyond this, so that one long name cannot push every row's figures out of sight. */
const MAX_PADDED_WIDTH = 40;
const GRAPHEMES = new Intl.Segmenter();

/** Gives the number of terminal cells that a text takes. */
export type WidthOf = (text: string) => number;

/** Returns a heading and a line for each meter. No line is wider than `maxWidth` or has a control character. */
export function meterTable(
  { meters, overview }: Pick<TopReading, 'meters' | 'overview'>,
  widthOf: WidthOf,
  maxWidth = Infinity,
): string[] {
  const ratios = new Map(overview?.apis.apis.map(({ api, ratio }) => [api, ratio]));
  let columns = COLUMNS.flatMap((column) => {
    const texts = meters.map((meter) => column.text(meter, ratios));
    const isEmpty = meters.length > 0 ? texts.every((text) => text === undefined) : column.title === 'LABELS';
    if (isEmpty) return [];
    const cells = [column.title, ...texts.map((text) => printable(text ?? ''))];
    const widest = cells.reduce((width, cell) => Math.max(width, widthOf(cell)), 0);
    return { ...column, cells, width: Math.min(widest, MAX_PADDED_WIDTH) };
  });
  const excess = (): number => columns.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length) - maxWidth;
  const texts = columns.filter(({ isNumber }) => !isNumber);
  for (const saving of SAVINGS) {
    if (typeof saving === 'string' && excess() > 0) columns = columns.filter(({ title }) => title !== saving);
    while (typeof saving === 'number' && excess() > 0) {
      const widest = texts.reduce((a, b) => (a.width > b.width ? a : b));
      if (widest.width <= saving) break;
      widest.width--;
    }
  }
  const last = columns[columns.length - 1];
  if (last.title === 'LABELS' && maxWidth < Infinity) {
    const room = last.width - excess();
    last.cells = [last.title, ...fittedLabels(meters, (text) => fitted(text, room, widthOf))];
  }

  for (const column of maxWidth < Infinity ? texts : []) {
    if (column !== last) column.cells = keptApart(column.cells, column.width, widthOf);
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

/** Cuts names to `width`. Those that would then look alike lose the middle of what they share, and not their ends. */
function keptApart(names: readonly string[], width: number, widthOf: WidthOf): string[] {
  const alike = new Map<string, string[]>();
  for (const name of new Set(names)) {
    const cut = fitted(name, width, widthOf);
    alike.set(cut, [...(alike.get(cut) ?? []), name]);
  }
  const cells = new Map<string, string>();
  for (const [cut, group] of alike) {
    if (group.length === 1) cells.set(group[0], cut);
    else {
      const ends = withoutSharedStart(group);
      const room = Math.max(width >> 1, width - Math.max(...ends.map(widthOf)));
      const start = fitted(cut, room + 1, widthOf).slice(0, -1);
      group.forEach((name, i) => cells.set(name, fitted(start + ends[i], width, widthOf)));
    }
  }
  return names.map((name) => cells.get(name)!);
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
