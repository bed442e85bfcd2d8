import uPlot from 'uplot';
import { compact, hourAndMinute } from '../format.js';

/** How uPlot draws the bars. It asks for colours at each drawing, so they follow the theme. */
export function optionsOf(
  colours: readonly string[],
  height: number,
  props: () => { readonly stepSeconds: number; readonly sinceMs: number },
  pick: (step: number | null) => void,
): Omit<uPlot.Options, 'width'> {
  const style = getComputedStyle(document.body);
  const themed = (name: string) => (): string => style.getPropertyValue(`--${name}`);
  const axis = { stroke: themed('muted'), font: `12px ${style.fontFamily}`, ticks: { show: false } };
  const bars = { paths: uPlot.paths.bars!({ size: [0.8] }), width: 0, points: { show: false } };
  const halfStep = props().stepSeconds / 2;
  return {
    height,
    // A time can be centred on the right edge, and then half of it stands beyond.
    padding: [8, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      // A redraw offers the present range as the data's, which would widen it each time.
      x: { range: ({ data: [times] }) => [times[0] - halfStep, times[times.length - 1] + halfStep] },
      y: { range: (_, _least, most) => [0, Math.max(most * 1.05, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 64,
        grid: { show: false },
        values: (_, ticks) => ticks.map((s) => hourAndMinute(s * 1000)),
      },
      {
        ...axis,
        size: 46,
        grid: { stroke: themed('edge'), width: 1 },
        values: (_, ticks) => ticks.map((count) => (Number.isInteger(count) ? compact(count) : null)),
      },
    ],
    series: [{}, ...colours.toReversed().map((colour) => ({ ...bars, fill: themed(colour) }))],
    hooks: {
      setCursor: [({ cursor }) => pick(cursor.idx ?? null)],
      draw: [(plot) => fadeLastStep(plot, props().stepSeconds, themed('card')())],
      drawAxes: [(plot) => shadeUnknown(plot, props().sinceMs, themed('wash')(), themed('muted')(), style.fontFamily)],
    },
  };
}

/** Covers the time before counting began, so that it does not read as a time without errors. */
function shadeUnknown(plot: uPlot, sinceMs: number, fill: string, ink: string, font: string): void {
  const { ctx, bbox } = plot;
  const width = plot.valToPos(Math.floor(sinceMs / 60_000) * 60, 'x', true) - bbox.left;
  if (width <= 0) return;
  ctx.save();
  ctx.fillStyle = fill;
  ctx.fillRect(bbox.left, bbox.top, width, bbox.height);
  Object.assign(ctx, {
    fillStyle: ink,
    font: `${12 * uPlot.pxRatio}px ${font}`,
    textAlign: 'center',
    textBaseline: 'middle',
  });
  const text = `Not counted before ${hourAndMinute(sinceMs)}`;
  if (ctx.measureText(text).width < width) ctx.fillText(text, bbox.left + width / 2, bbox.top + bbox.height / 2);
  ctx.restore();
}

/** Without this, the short bar of a minute that has just begun would look like the end of an incident. */
function fadeLastStep(plot: uPlot, stepSeconds: number, background: string): void {
  const { ctx, bbox } = plot;
  const left = plot.valToPos(plot.scales.x.max! - stepSeconds, 'x', true);
  ctx.save();
  Object.assign(ctx, { fillStyle: background, globalAlpha: 0.55 });
  ctx.fillRect(left, bbox.top, bbox.left + bbox.width - left, bbox.height);
  ctx.restore();
}
