import type { VNode } from 'preact';
import type { History } from '../../../../protocol/api/web-port.js';
import { spanOf } from '../address.js';
import { usePage, useRoute } from '../context.js';
import { sum, whole } from '../format.js';
import { LiveCard } from './card.js';
import { Chart, type ChartLayer, LAYER_COLOURS } from './chart.js';
import { MeterLink, MeterName } from './text.js';

/** The last hour of the errors that the view is about: the largest of the window by name, and the others as one. */
export function ErrorChart(): VNode {
  const { place } = usePage();
  const { api, error } = place;
  const noun = error === 'NONE' ? 'successes' : 'errors';
  const answer = useRoute<History>('history', {
    api,
    error,
    errorsOnly: error ? null : 'true',
    window: spanOf(place),
    limit: LAYER_COLOURS.length,
  });
  const layersOf = ({ series, total, events }: History): ChartLayer[] => {
    const named = series.map((pair) => ({
      key: JSON.stringify([pair.api, pair.error]),
      name:
        api && error ? (
          <MeterName error={error} />
        ) : (
          <MeterLink {...pair} api={api ? undefined : pair.api} within={api} />
        ),
      counts: pair.counts,
    }));
    if (total <= series.length) return named;
    const counts = events.map((all, step) => Math.max(all - sum(series.map((pair) => pair.counts[step])), 0));
    return [...named, { key: 'others', name: `${whole(total - series.length)} more`, counts, colour: 'rest' }];
  };
  return (
    <LiveCard id="chart" title={`${error === 'NONE' ? 'Successes' : 'Errors'} per minute`} answer={answer}>
      {(history) =>
        history.series.length === 0 ? (
          <p class="note">No {noun} to draw.</p>
        ) : (
          <Chart noun={noun} layers={layersOf(history)} height={190} {...timesOf(history)} />
        )
      }
    </LiveCard>
  );
}

/** All events of an API, which shows whether errors rose with the traffic or the traffic has stopped. */
export function TrafficChart({ api }: { api: string }): VNode {
  const answer = useRoute<History>('history', { api, limit: '0' });
  const layersOf = ({ events, errors }: History): ChartLayer[] => [
    { key: 'errors', name: 'Errors', counts: errors, colour: 'bad' },
    {
      key: 'successes',
      name: 'Successes',
      counts: events.map((all, i) => Math.max(all - errors[i], 0)),
      colour: 'rest',
    },
  ];
  return (
    <LiveCard id="traffic" title="All events of this API" hint="per minute" answer={answer}>
      {(history) => <Chart noun="events" layers={layersOf(history)} height={120} {...timesOf(history)} />}
    </LiveCard>
  );
}

function timesOf({ stepSeconds, end, since }: History): { stepSeconds: number; endMs: number; sinceMs: number } {
  return { stepSeconds, endMs: Date.parse(end), sinceMs: Date.parse(since) };
}
