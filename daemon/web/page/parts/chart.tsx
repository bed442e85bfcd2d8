import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { decimal, hourAndMinute, sum } from '../format.js';
import { optionsOf } from './chart-options.js';

export interface ChartLayer {
  readonly key: string;
  readonly name: ComponentChildren;
  /** One for each step, oldest first. */
  readonly counts: readonly number[];
  /** A colour of the theme. Without one, the layer gets the first that is free. */
  readonly colour?: string;
}

interface ChartProps {
  /** What is counted, in the plural. */
  readonly noun: string;
  readonly layers: readonly ChartLayer[];
  readonly stepSeconds: number;
  readonly endMs: number;
  /** Nothing is known of the time before this. */
  readonly sinceMs: number;
  readonly height: number;
}

export const LAYER_COLOURS = ['c1', 'c2', 'c3', 'c4', 'c5'];
/** After a restart the chart grows from this many steps to the whole history. */
const MIN_STEPS = 15;
const KEY_MOVES: Record<string, number | undefined> = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

/** Counts over time as stacked bars. The legend gives their sums, or the step that the pointer or the arrow keys pick. */
export function Chart(props: ChartProps): VNode {
  const { noun, stepSeconds, endMs, height } = props;
  const shownSteps = Math.max(Math.ceil((endMs - props.sinceMs) / (stepSeconds * 1000)), MIN_STEPS);
  const layers = props.layers.map((layer) => ({ ...layer, counts: layer.counts.slice(-shownSteps) }));
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const latest = useRef(props);
  latest.current = props;
  const [picked, pick] = useState<number | null>(null);
  const colours = useSteadyColours(layers);
  const steps = layers[0].counts.length;
  const startOf = (step: number): number => endMs - (steps - step) * stepSeconds * 1000;
  const middles = layers[0].counts.map((_, step) => startOf(step) / 1000 + stepSeconds / 2);
  const data: uPlot.AlignedData = [middles, ...stacked(layers)];

  useLayoutEffect(() => {
    const options = optionsOf(colours, height, () => latest.current, pick);
    const made = (plot.current = new uPlot({ ...options, width: box.current!.clientWidth }, data, box.current!));
    const resizing = new ResizeObserver(([{ contentRect }]) => made.setSize({ width: contentRect.width, height }));
    resizing.observe(box.current!);
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    scheme.onchange = () => made.redraw();
    return () => {
      scheme.onchange = null;
      resizing.disconnect();
      made.destroy();
    };
  }, [colours.join()]);
  useLayoutEffect(() => plot.current!.setData(data), [JSON.stringify(data)]);

  const moveTo = (step: number | null): void =>
    plot.current!.setCursor({ left: step === null ? -10 : plot.current!.valToPos(middles[step], 'x'), top: 0 });
  const onKeyDown = (event: KeyboardEvent): void => {
    const move = KEY_MOVES[event.key];
    if (move === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    moveTo(Math.min(Math.max((picked ?? steps) + move, 0), steps - 1));
  };
  const step = picked ?? steps - 1;
  const total = decimal(sum(layers.map(({ counts }) => counts[step])));
  const isKnown = picked === null || startOf(picked + 1) > props.sinceMs;
  return (
    <>
      <div
        ref={box}
        class="chart"
        tabIndex={0}
        role="slider"
        aria-label={`Chart of ${noun} per minute`}
        aria-valuemin={0}
        aria-valuemax={steps - 1}
        aria-valuenow={step}
        aria-valuetext={`${hourAndMinute(startOf(step))}: ${isKnown ? `${total} ${noun}` : 'not counted'}`}
        onKeyDown={onKeyDown}
        onBlur={() => moveTo(null)}
      />
      <p class="note">
        {picked === null
          ? `Since ${hourAndMinute(Math.max(startOf(0), props.sinceMs))}. The pale bar is the minute under way.`
          : `At ${hourAndMinute(startOf(picked))}${picked === steps - 1 ? ', so far' : ''}`}
      </p>
      <ul class="legend">
        {layers.map(({ key, name, counts }, i) => (
          <li key={key}>
            <i class="swatch" style={{ background: `var(--${colours[i]})` }} />
            <span>{name}</span>
            <b>{isKnown ? decimal(picked === null ? sum(counts) : counts[picked]) : '–'}</b>
          </li>
        ))}
      </ul>
    </>
  );
}

/** Each layer keeps its colour for as long as it stays in the chart. */
function useSteadyColours(layers: readonly ChartLayer[]): string[] {
  const given = useRef(new Map<string, string>());
  const kept = layers.map(({ key, colour }) => colour ?? given.current.get(key));
  const free = LAYER_COLOURS.filter((colour) => !kept.includes(colour));
  const colours = kept.map((colour) => colour ?? free.shift()!);
  given.current = new Map(layers.map(({ key }, i) => [key, colours[i]]));
  return colours;
}

/** The top of each layer, highest first: each bar is painted over the foot of the one before. */
function stacked(layers: readonly ChartLayer[]): number[][] {
  const tops: number[][] = [];
  for (const { counts } of layers) tops.unshift(counts.map((count, step) => count + (tops[0]?.[step] ?? 0)));
  return tops;
}
