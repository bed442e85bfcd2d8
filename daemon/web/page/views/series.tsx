import type { ComponentChildren, VNode } from 'preact';
import type {
  CardinalityList,
  ListedSeries,
  MetricCardinality,
  SeriesList,
} from '../../../../protocol/api/web-port.js';
import { linkTo } from '../address.js';
import { usePage, useRoute } from '../context.js';
import { measure, percent, whole } from '../format.js';
import { LiveCard } from '../parts/card.js';
import { FilterField } from '../parts/filter.js';
import { Freshness, Heading } from '../parts/heading.js';
import { More, Table, useRows } from '../parts/table.js';
import { Labels, UserText } from '../parts/text.js';

/** The most that the daemon lists. */
const MAX_METRICS = 1000;
const SHOWN_LABELS = 4;
const SHOWN_VALUES = 12;

/** The explorer of all series, from every input: the metrics, then one metric's labels and series. */
export function SeriesView(): VNode {
  const { metric, match } = usePage().place;
  const example = metric ? '{service="shop", zone=~"eu.*"}' : 'queue_depth{service="shop"}';
  return (
    <>
      <Heading title={metric ? <UserText text={metric} /> : 'Series'}>
        <Freshness />
      </Heading>
      <div class="toolbar">
        {metric || match ? (
          <a href={linkTo({ view: 'series' })}>All metrics</a>
        ) : (
          <FilterField choice="search" label="Find a metric" example="queue" />
        )}
        <FilterField choice="match" label="Selector" example={example} needsEnter />
      </div>
      {metric || match ? <Selected /> : <Metrics />}
    </>
  );
}

function Metrics(): VNode {
  const word = (usePage().place.search ?? '').trim().toLowerCase().replace(/\W/g, '_');
  const rows = useRows(100);
  const answer = useRoute<CardinalityList>('cardinality', { limit: word ? MAX_METRICS : rows });
  const labelsOf = ({ labels }: MetricCardinality): VNode => (
    <span class="tags">
      {labels.slice(0, SHOWN_LABELS).map(({ name, values }) => (
        <span class="tag">
          {name} <b>{whole(values)}</b>
        </span>
      ))}
      {labels.length > SHOWN_LABELS && <small class="muted">and {labels.length - SHOWN_LABELS} more</small>}
    </span>
  );
  return (
    <LiveCard id="metrics" title="Metrics" hint="those with the most series first" answer={answer}>
      {({ metrics, total }) => {
        const found = metrics.filter(({ metric }) => metric.toLowerCase().includes(word));
        return (
          <>
            <Table
              items={found.slice(0, rows)}
              keyOf={({ metric }) => metric}
              empty={word ? 'No metric has that in its name.' : 'No series yet.'}
              columns={[
                { title: 'Metric', cell: ({ metric }) => <a href={linkTo({ view: 'series', metric })}>{metric}</a> },
                { title: 'Values per label', kind: 'optional', cell: labelsOf },
                { title: 'Series', kind: 'number', cell: ({ series }) => whole(series) },
                { title: 'Of its limit', kind: 'number', cell: ({ series, limit }) => percent(series, limit) },
              ]}
            />
            <More shown={Math.min(found.length, rows)} total={word ? found.length : total} noun="metrics" />
            {word && total > metrics.length && (
              <p class="note">
                Only the {whole(metrics.length)} largest of {whole(total)} metrics were searched.{' '}
                <a href={linkTo({ view: 'series', match: `{__name__=~"(?i).*${word}.*"}` })}>Search all series</a>
              </p>
            )}
          </>
        );
      }}
    </LiveCard>
  );
}

function Selected(): VNode {
  const { metric, match } = usePage().place;
  const answer = useRoute<SeriesList>('series', { metric, 'match[]': match?.trim(), limit: useRows(100) });
  const nameOf = (series: ListedSeries): VNode => (
    <>
      {!metric && <a href={linkTo({ view: 'series', metric: series.metric })}>{series.metric}</a>}{' '}
      <Labels labels={series.labels} />
      {metric && Object.keys(series.labels).length === 0 && <span class="muted">No labels</span>}
    </>
  );
  return (
    <div class={metric ? 'columns' : ''}>
      <LiveCard id="series" title="Series" answer={answer}>
        {({ series, total }) => (
          <>
            <Table
              items={series}
              keyOf={({ metric, labels }) => [metric, labels]}
              empty="No series matches."
              columns={[
                { title: metric ? 'Labels' : 'Metric and labels', cell: nameOf },
                { title: 'Type', kind: 'number optional', cell: ({ type }) => <span class="muted">{type}</span> },
                { title: 'Value', kind: 'number', cell: valueOf },
              ]}
            />
            <More shown={series.length} total={total} noun="series" />
          </>
        )}
      </LiveCard>
      {metric && <LabelValues metric={metric} listed={answer.body?.series ?? []} />}
    </div>
  );
}

function valueOf({ value, count, sum = 0, quantiles = {}, buckets }: ListedSeries): ComponentChildren {
  if (count === undefined) return <b>{measure(value)}</b>;
  const figure = (name: string, number: number | null): VNode => (
    <div>
      <span class="muted">{name}</span> {measure(number)}
    </div>
  );
  const bound = (text: string): number => (text === '+Inf' ? Infinity : Number(text));
  // An object lists the keys that are whole numbers first.
  const inOrder = <Value,>(values: Readonly<Record<string, Value>>): [string, Value][] =>
    Object.entries(values).sort(([a], [b]) => bound(a) - bound(b));
  return (
    <>
      {figure('count', count)}
      {figure('sum', sum)}
      {count > 0 && figure('mean', sum / count)}
      {inOrder(quantiles).map(([rank, at]) => figure(`p${measure(Number(rank) * 100)}`, at))}
      {buckets && (
        <details>
          <summary>Buckets</summary>
          {inOrder(buckets).map(([le, below]) => figure(`≤ ${le}:`, below))}
        </details>
      )}
    </>
  );
}

/** How many values each label of the metric has, and some of them as links that narrow the selector. */
function LabelValues({ metric, listed }: { metric: string; listed: readonly ListedSeries[] }): VNode {
  const { place } = usePage();
  const answer = useRoute<CardinalityList>('cardinality', { metric });
  return (
    <LiveCard id="labels" title="Values per label" hint="in the whole metric" answer={answer}>
      {({ metrics }) => (
        <>
          <ul class="entries">
            {metrics[0]?.labels.map(({ name, values, examples }) => {
              // The daemon cuts an example at 100 characters, and a selector needs the whole value.
              const known = [
                ...listed.flatMap(({ labels }) => (Object.hasOwn(labels, name) ? labels[name] : [])),
                ...examples.filter(({ length }) => length < 100),
              ];
              const shown = [...new Set(known)].slice(0, SHOWN_VALUES).sort();
              return (
                <li key={name}>
                  <h3>
                    {name}{' '}
                    <small>
                      {whole(values)} {values === 1 ? 'value' : 'values'}
                    </small>
                  </h3>
                  <span class="tags">
                    {shown.map((value) => (
                      <a key={value} class="tag" href={linkTo({ ...place, match: narrowed(place.match, name, value) })}>
                        <UserText text={value} />
                      </a>
                    ))}
                    {values > shown.length && <small class="muted">and {whole(values - shown.length)} more</small>}
                  </span>
                </li>
              );
            })}
          </ul>
          {!metrics[0]?.labels.length && <p class="note">It has no labels.</p>}
          {metrics[0]?.hasMoreLabels && <p class="note">It has more labels than these.</p>}
        </>
      )}
    </LiveCard>
  );
}

/** The selector with `name` set to `value`, in place of any conditions that it had on that label. */
function narrowed(selector: string | null | undefined, name: string, value: string): string {
  const conditions = [...(selector ?? '').matchAll(/(\w+)\s*(?:=~|!~|!=|=)\s*(["'`])(?:\\.|(?!\2)[^\\])*\2/g)];
  const others = conditions.filter(([, label]) => label !== name).map(([condition]) => condition);
  return `{${[...others, `${name}=${JSON.stringify(value)}`].join(', ')}}`;
}
