import type { ApiErrors, ListedMeter, MeterList } from '../../../protocol/api/web-port.js';
import { drawChart } from './chart.js';
import { bar, breakable, byId, element, show } from './dom.js';
import { counted, decimal, percent, visible, whole } from './format.js';
import { Trends } from './trends.js';

const COLOURS = ['c1', 'c2', 'c3', 'c4', 'c5', 'c6'];
const MAX_SHOWN_LABELS = 6;
const HIGH_ERROR_RATIO = 0.05;

/** The table of meters, and the chart of the first few. */
export class MeterPanel {
  private readonly trends = new Trends();
  /** Each meter keeps its colour for as long as it stays in the chart. */
  private colours = new Map<string, string>();
  private redraw = (): void => undefined;

  constructor() {
    new ResizeObserver(() => this.redraw()).observe(byId('chart'));
  }

  show({ meters, total }: MeterList, nowMs: number): void {
    for (const meter of meters) this.trends.record(keyOf(meter), nowMs, meter.count);
    const charted = meters.slice(0, COLOURS.length);
    const kept = charted.map((meter) => this.colours.get(keyOf(meter)));
    const free = COLOURS.filter((colour) => !kept.includes(colour));
    const colours = (this.colours = new Map(charted.map((meter, i) => [keyOf(meter), kept[i] ?? free.shift()!])));
    const lines = charted.map((meter) => ({
      colour: colours.get(keyOf(meter))!,
      name: visible(`${apiName(meter.api)} ${meter.error ?? ''}`),
      points: this.trends.rates(keyOf(meter)),
    }));
    this.redraw = () => drawChart(byId<SVGElement>('chart'), lines, nowMs);
    this.redraw();

    show(byId('meter-rows'), ...meters.map((meter) => meterRow(meter, colours.get(keyOf(meter)))));
    const shown = meters.length < total ? `The first ${meters.length} of ` : '';
    const summary = `${shown}${counted(total, 'meter')}. Rates are events per second.`;
    show(byId('meter-note'), total === 0 ? 'No meter matches.' : summary);
  }
}

export function showApis(apis: readonly ApiErrors[]): void {
  // Ratios that matter are often under 1%, so a full bar is the highest ratio, or HIGH_ERROR_RATIO if that is more.
  const scale = Math.max(HIGH_ERROR_RATIO, ...apis.map((api) => api.errorRatio ?? 0));
  const items = apis.map(({ api, errorRatio, errorM1Rate, m1Rate, errorCount, count }) => {
    const detail =
      errorRatio === null
        ? `${whole(errorCount)} of ${counted(count, 'event')} in all`
        : `${decimal(errorM1Rate)} of ${decimal(m1Rate)} per second`;
    return element(
      'li',
      '',
      element('bdi', '', visible(apiName(api))),
      element('b', errorRatio ? '' : 'muted', errorRatio === null ? '–' : percent(errorRatio)),
      bar((errorRatio ?? 0) / scale, (errorRatio ?? 0) >= HIGH_ERROR_RATIO ? 'bad' : ''),
      element('small', 'muted', detail),
    );
  });
  show(byId('apis'), ...items);
}

function meterRow(meter: ListedMeter, colour = ''): HTMLElement {
  const labels = Object.entries(meter.labels).map(([name, value]) => visible(`${name}=${value}`, 60));
  if (labels.length > MAX_SHOWN_LABELS) labels.splice(MAX_SHOWN_LABELS, Infinity, '…');
  const swatch = element('i', `swatch ${colour}`);
  const api = element('bdi', '', visible(apiName(meter.api)));
  return element(
    'tr',
    '',
    element('td', 'api', swatch, api, ...labels.flatMap((label) => [' ', element('bdi', 'tag', label)])),
    element('td', meter.error === 'NONE' ? 'name muted' : 'name', ...breakable(visible(meter.error ?? '–'))),
    element('td', 'number', element('b', '', decimal(meter.m1Rate))),
    ...[meter.m5Rate, meter.m15Rate, meter.meanRate].map((rate) => element('td', 'number optional', decimal(rate))),
    element('td', 'number', whole(meter.count)),
  );
}

function keyOf({ api, error, labels }: ListedMeter): string {
  return JSON.stringify([api, error, labels]);
}

function apiName(api: string | null): string {
  return api ?? '(no API)';
}
