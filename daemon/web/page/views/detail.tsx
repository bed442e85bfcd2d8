import type { VNode } from 'preact';
import type { ApiList, ErrorList, LabelSplit, Split, ValueRecent } from '../../../../protocol/api/web-port.js';
import { linkTo, spanOf } from '../address.js';
import { type LiveAnswer, usePage, useRoute } from '../context.js';
import { ago, clock, counted, decimal, percent, whole } from '../format.js';
import { Bar, LiveCard, Tile } from '../parts/card.js';
import { ErrorChart, TrafficChart } from '../parts/error-chart.js';
import { Freshness, Heading, SinceNote, SpanSwitch, usePeriod } from '../parts/heading.js';
import { Samples } from '../parts/samples.js';
import { More, Table, type TableColumn, useRows } from '../parts/table.js';
import { Ago, MeterLink, MeterName, NewMark, UserText } from '../parts/text.js';

/** One API, one error, or one error of one API: since when, how badly, where, and an example. */
export function Detail(): VNode {
  const { place } = usePage();
  const { api, error } = place;
  const window = spanOf(place);
  const errorsOnly = error ? null : 'true';
  const errors = useRoute<ErrorList>('errors', { api, error, errorsOnly, window, sort: 'recent', limit: useRows(10) });
  const traffic = useRoute<ApiList>('apis', { api, window, limit: '0' });
  const title = (
    <>
      <MeterName api={api || undefined} error={error || undefined} />
      {!api && ' in all APIs'}
    </>
  );
  const isUnknown = errors.body?.total === 0 && (error || traffic.body?.total === 0);
  return (
    <>
      <Heading title={title}>
        <Freshness />
        <SpanSwitch />
      </Heading>
      <nav class="toolbar" aria-label="Related views">
        {api && error && <a href={linkTo({ api, window: place.window })}>All errors of this API</a>}
        {api && error && <a href={linkTo({ error, window: place.window })}>This error in all APIs</a>}
        <a href={linkTo({ view: 'meters', api, error, window: place.window })}>Meters with all their labels</a>
      </nav>
      {isUnknown && (
        <p id="unknown" class="notice">
          This daemon has {error ? 'counted no such event' : 'no error and no recent event of this API'}. Names must
          match exactly, meters can expire or be deleted, and each daemon of a fleet has its own.{' '}
          <a href={linkTo({ view: 'meters', search: api || error })}>Search the meters</a>
        </p>
      )}
      <SinceNote since={errors.body?.since} />
      <Figures errors={errors} traffic={traffic} />
      <div class="columns">
        <div class="stack">
          <ErrorChart />
          {!(api && error) && <Errors answer={errors} />}
          {error !== 'NONE' && <Samples />}
        </div>
        <div class="stack">
          <Splits />
          {api && <TrafficChart api={api} />}
        </div>
      </div>
    </>
  );
}

function Figures({ errors, traffic }: { errors: LiveAnswer<ErrorList>; traffic: LiveAnswer<ApiList> }): VNode {
  const events = traffic.body?.events;
  const { place, timeMs } = usePage();
  const period = usePeriod(errors.body?.since);
  const all = errors.body?.all;
  const recent = errors.body && (all?.recent ?? 0);
  const seen = (title: string, time: string | null | undefined): VNode => (
    <Tile title={title} figure={time ? ago(time, timeMs) : time === null ? 'unknown' : undefined}>
      {time && `at ${clock(time)}`}
    </Tile>
  );
  return (
    <dl class="tiles" aria-busy={errors.isLoading || traffic.isLoading}>
      <Tile title={place.error === 'NONE' ? 'Successes' : 'Errors'} figure={recent && decimal(recent)}>
        {period}
        {all && `; ${decimal(all.count)} in all`}
      </Tile>
      <Tile title="Ratio" figure={recent === undefined ? undefined : percent(recent, events ?? 0)}>
        {events !== undefined && `of ${counted(events, 'event')} of ${place.api ? 'this API' : 'all APIs'}`}
      </Tile>
      {seen(place.error ? 'First seen' : 'First error', all?.firstSeen)}
      {seen(place.error ? 'Last seen' : 'Last error', all?.lastSeen)}
    </dl>
  );
}

/** The errors of the API, or the APIs that have the error. */
function Errors({ answer }: { answer: LiveAnswer<ErrorList> }): VNode {
  const { api } = usePage().place;
  const period = usePeriod(answer.body?.since);
  return (
    <LiveCard id="errors" title={api ? 'By error' : 'By API'} hint={period} answer={answer}>
      {({ errors, total }) => (
        <>
          <Table
            items={errors}
            keyOf={(pair) => [pair.api, pair.error]}
            empty="No errors."
            columns={[
              {
                title: api ? 'Error' : 'API',
                cell: (pair) => (
                  <>
                    <MeterLink api={api ? undefined : pair.api} error={pair.error} within={api} />{' '}
                    <NewMark firstSeen={pair.firstSeen} />
                  </>
                ),
              },
              { title: 'Events', kind: 'number', cell: ({ recent }) => <b>{decimal(recent)}</b> },
              { title: 'In all', kind: 'number optional', cell: ({ count }) => decimal(count) },
              { title: 'First seen', kind: 'number', cell: ({ firstSeen }) => <Ago time={firstSeen} /> },
              { title: 'Last seen', kind: 'number optional', cell: ({ lastSeen }) => <Ago time={lastSeen} /> },
            ]}
          />
          <More shown={errors.length} total={total} noun={api ? 'errors' : 'APIs'} />
        </>
      )}
    </LiveCard>
  );
}

function Splits(): VNode {
  const { place } = usePage();
  const answer = useRoute<Split>('split', { api: place.api, error: place.error, window: spanOf(place) });
  const period = usePeriod(answer.body?.since);
  return (
    <LiveCard id="split" title="Where" hint={`by service and other labels, ${period}`} answer={answer}>
      {({ labels, hasMoreLabels }) => (
        <div class="stack">
          {labels.map((label) => (
            <LabelTable key={label.name} label={label} />
          ))}
          {labels.length === 0 && <p class="note">No event with a label {period}.</p>}
          {hasMoreLabels && <p class="note">There are more labels than these.</p>}
        </div>
      )}
    </LiveCard>
  );
}

function LabelTable({ label: { name, values, total } }: { label: LabelSplit }): VNode {
  const { error } = usePage().place;
  // In the view of one error, all events are of that error.
  const countOf = (row: ValueRecent): number => (error ? row.events : row.errors);
  const fullBar = Math.max(1, ...values.map(countOf));
  const columns: TableColumn<ValueRecent>[] = [
    {
      title: name,
      cell: (row) => (
        <>
          {row.value ? <UserText text={row.value} /> : <span class="muted">(without this label)</span>}
          <Bar share={countOf(row) / fullBar} />
        </>
      ),
    },
    { title: error === 'NONE' ? 'Events' : 'Errors', kind: 'number', cell: (row) => <b>{decimal(countOf(row))}</b> },
  ];
  if (!error) columns.push({ title: 'Ratio', kind: 'number', cell: (row) => percent(row.errors, row.events) });
  return (
    <div>
      <Table items={values} keyOf={({ value }) => value} columns={columns} />
      {total > values.length && (
        <p class="note">
          The first {values.length} of {whole(total)} values.
        </p>
      )}
    </div>
  );
}
