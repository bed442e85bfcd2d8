import { shape, show } from './dom.js';
import { compact } from './format.js';
import { HISTORY_MS, type Point } from './trends.js';

export interface Line {
  /** The class that colours it. */
  readonly colour: string;
  readonly name: string;
  readonly points: readonly Point[];
}

const SPANS_MS = [30_000, 60_000, 120_000, 240_000, 360_000, HISTORY_MS];
const MARGIN = { top: 10, right: 8, bottom: 22, left: 52 };

/** Draws rates from 0 up, over a span that widens as the page gathers history. */
export function drawChart(chart: SVGElement, lines: readonly Line[], nowMs: number): void {
  const right = chart.clientWidth - MARGIN.right;
  const bottom = chart.clientHeight - MARGIN.bottom;
  const points = lines.flatMap((line) => line.points);
  const oldestMs = Math.min(nowMs, ...points.map(([timeMs]) => timeMs));
  const spanMs = SPANS_MS.find((span) => span >= nowMs - oldestMs) ?? HISTORY_MS;
  const highest = Math.max(0, ...points.map(([, rate]) => rate)) || 1;
  const step = roundStep(highest / 4);
  const steps = Math.ceil(highest / step);
  const x = (timeMs: number): number => Math.round(right - ((nowMs - timeMs) / spanMs) * (right - MARGIN.left));
  const y = (rate: number): number => Math.round(bottom - (rate / (steps * step)) * (bottom - MARGIN.top)) + 0.5;
  const label = (text: string, atX: number, atY: number, anchor: string): SVGElement =>
    shape('text', { x: atX, y: atY, 'text-anchor': anchor }, text);

  const parts: SVGElement[] = [];
  for (let i = 0; i <= steps; i++) {
    parts.push(shape('path', { class: 'grid', d: `M${MARGIN.left} ${y(i * step)}H${right}` }));
    parts.push(label(i === 0 ? '0' : `${compact(i * step)}/s`, MARGIN.left - 8, y(i * step) + 4, 'end'));
  }
  const ago = (ms: number): string => (ms < 60_000 ? `${ms / 1000} s ago` : `${ms / 60_000} min ago`);
  parts.push(label(ago(spanMs), MARGIN.left, bottom + 17, 'start'));
  parts.push(label(ago(spanMs / 2), x(nowMs - spanMs / 2), bottom + 17, 'middle'));
  parts.push(label('now', right, bottom + 17, 'end'));
  if (points.length === 0 && lines.length > 0) {
    parts.push(label('Drawn while this page is open', x(nowMs - spanMs / 2), y(step * (steps - 0.5)) + 4, 'middle'));
  }

  for (const line of lines.toReversed()) {
    const corners = line.points
      .filter(([timeMs]) => timeMs >= nowMs - spanMs)
      .map(([timeMs, rate]) => `${x(timeMs)} ${y(rate)}`);
    if (corners.length === 0) continue;
    // The last stroke has no length, so that a single point shows as a dot.
    const path = `M${corners.join('L')}h0`;
    parts.push(shape('path', { class: `line ${line.colour}`, d: path }, shape('title', {}, line.name)));
  }
  show(chart, ...parts);
}

/** Rounds up to the next of 1, 2, 5, 10, 20... */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
