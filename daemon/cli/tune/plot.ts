import { formatSize } from '../../../protocol/model/units.js';
import type { Trial } from './trial.js';

/** Colour-blind readers can tell Okabe and Ito's colours apart. Dashes keep lines that overlap visible. */
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9'];
const DASHES = ['none', '7 4', '2 3'];
const [PANEL_WIDTH, LEFT, RIGHT, TOP, BOTTOM, HEIGHT] = [320, 56, 304, 96, 296, 350];

interface Panel {
  readonly title: string;
  readonly value: (trial: Trial) => number;
  readonly axis: (values: number[]) => Axis;
}

interface Axis {
  readonly ticks: number[];
  /** Returns a value's position on the axis, from 0 at the bottom to 1 at the top. */
  readonly share: (value: number) => number;
}

const PANELS: Panel[] = [
  { title: 'Events per request (log scale)', value: (trial) => trial.eventsPerRequest, axis: logAxis },
  { title: 'Daemon CPU, % of a core', value: (trial) => trial.cpuPercent, axis: linearAxis },
  { title: 'p99, mark to acknowledgement, ms', value: (trial) => trial.p99Ms, axis: linearAxis },
];

/** Returns an SVG that plots each measure against linger, with a line for each batch size. `title` is not escaped. */
export function plot(title: string, trials: readonly Trial[], recommended: Trial | undefined): string {
  const width = PANELS.length * PANEL_WIDTH;
  const sizes = [...new Set(trials.map((trial) => trial.batchSize))];
  const legend = sizes.flatMap((size, index) => [
    `<path d="M${16 + index * 134} 50h26" ${stroke(index)}/>`,
    text(48 + index * 134, 54, `batch ${formatSize(size)}`),
  ]);
  if (recommended) legend.push(ring(24 + sizes.length * 134, 50), text(40 + sizes.length * 134, 54, 'recommended'));
  const panels = PANELS.flatMap((panel, index) => [
    `<g transform="translate(${index * PANEL_WIDTH})">`,
    ...drawPanel(panel, trials, sizes, recommended),
    '</g>',
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${HEIGHT}" viewBox="0 0 ${width} ${HEIGHT}"` +
      ' role="img" font-family="sans-serif" font-size="12" fill="#222">',
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(16, 26, title, 'font-size="15" font-weight="bold"'),
    ...legend,
    ...panels,
    '</svg>\n',
  ].join('\n');
}

function drawPanel(panel: Panel, trials: readonly Trial[], sizes: number[], recommended: Trial | undefined): string[] {
  const lingers = [...new Set(trials.map((trial) => trial.lingerMs))];
  const shown = trials.filter((trial) => trial.fault === undefined && Number.isFinite(panel.value(trial)));
  const axis = panel.axis(shown.map(panel.value));
  const x = (lingerMs: number): number =>
    round(LEFT + ((lingers.indexOf(lingerMs) + 0.5) / lingers.length) * (RIGHT - LEFT));
  const y = (value: number): number => round(BOTTOM - axis.share(value) * (BOTTOM - TOP));
  const point = (trial: Trial): [number, number] => [x(trial.lingerMs), y(panel.value(trial))];
  const lines = sizes.flatMap((size, index) => {
    const points = shown.filter((trial) => trial.batchSize === size).map(point);
    const dots = points.map(([cx, cy]) => `<circle cx="${cx}" cy="${cy}" r="3" fill="${COLOURS[index]}"/>`);
    return [`<polyline points="${points.join(' ')}" ${stroke(index)}/>`, ...dots];
  });
  return [
    text(LEFT, TOP - 14, panel.title, 'font-weight="bold"'),
    ...axis.ticks.flatMap((tick) => [
      `<path d="M${LEFT} ${y(tick)}H${RIGHT}" stroke="#ddd"/>`,
      text(LEFT - 6, y(tick) + 4, String(tick), 'text-anchor="end"'),
    ]),
    ...lingers.map((lingerMs) => text(x(lingerMs), BOTTOM + 18, String(lingerMs), 'text-anchor="middle"')),
    text((LEFT + RIGHT) / 2, BOTTOM + 38, 'linger, ms', 'text-anchor="middle"'),
    ...lines,
    ...(recommended && shown.includes(recommended) ? [ring(...point(recommended))] : []),
  ];
}

function linearAxis(values: number[]): Axis {
  const most = Math.max(1, ...values);
  const unit = 10 ** Math.floor(Math.log10(most / 5));
  const step = unit * ([1, 2, 5].find((factor) => unit * factor * 6 >= most) ?? 10);
  const steps = Math.ceil(most / step);
  const ticks = Array.from({ length: steps + 1 }, (_, index) => round(index * step));
  return { ticks, share: (value) => value / (steps * step) };
}

function logAxis(values: number[]): Axis {
  const powers = values.map((value) => Math.log10(Math.max(1, value)));
  const least = powers.length > 0 ? Math.floor(Math.min(...powers)) : 0;
  const steps = Math.max(1, Math.ceil(Math.max(...powers)) - least);
  const ticks = Array.from({ length: steps + 1 }, (_, index) => 10 ** (least + index));
  return { ticks, share: (value) => (Math.log10(Math.max(1, value)) - least) / steps };
}

function stroke(index: number): string {
  return `fill="none" stroke="${COLOURS[index]}" stroke-width="2" stroke-dasharray="${DASHES[index % DASHES.length]}"`;
}

function ring(x: number, y: number): string {
  return `<circle cx="${x}" cy="${y}" r="8" fill="none" stroke="#222" stroke-width="1.5"/>`;
}

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x}" y="${round(y)}"${attributes && ` ${attributes}`}>${content}</text>`;
}

function round(value: number): number {
  return Math.round(value * 10) / 10;
}
