import type { VNode } from 'preact';
import type { ApiList, ErrorList } from '../../../../protocol/api/web-port.js';
import { SPANS, spanOf } from '../address.js';
import { type LiveAnswer, usePage, useRoute } from '../context.js';
import { counted, decimal, percent, whole } from '../format.js';
import { Bar, LiveCard, Tile } from '../parts/card.js';
import { ErrorChart } from '../parts/error-chart.js';
import { Freshness, Heading, SinceNote, SpanSwitch, usePeriod } from '../parts/heading.js';
import { More, Table, useRows } from '../parts/table.js';
import { Ago, MeterLink, NewMark } from '../parts/text.js';
import { Connect } from './connect.js';

/** Ratios that matter are often under 1%, so a full bar is the highest ratio, or this if that is less. */
const HIGH_RATIO = 0.05;

/** Up to this many APIs come in one answer, so that both tables show the same moment. */
const APIS_AT_ONCE = 200;

/** What fails, how badly, and what is new. */
export function Overview(): VNode {
  return usePage().status.meters === 0 ? <Connect /> : <Failures />;
}

function Failures(): VNode {
  const { place } = usePage();
  const [window, limit] = [spanOf(place), useRows(8)];
  const byErrors = useRoute<ApiList>('apis', { window, limit: Math.max(limit, APIS_AT_ONCE), sort: 'errors' });
  const newest = useRoute<ErrorList>('errors', { window, errorsOnly: 'true', limit: useRows(5), sort: 'firstSeen' });
  const all = byErrors.body;
  const isCut = all !== undefined && all.total > all.apis.length;
  const byRatio = useRoute<ApiList>(isCut ? 'apis' : null, { window, limit, sort: 'ratio' });
  const period = usePeriod(all?.since);
  const fresh = newest.body?.newInWindow;
  return (
    <>
      <Heading title="Overview">
        <Freshness />
        <SpanSwitch />
      </Heading>
      <SinceNote since={all?.since} />
      <dl class="tiles" aria-busy={byErrors.isLoading || newest.isLoading}>
        <Tile title="Errors" figure={all && decimal(all.errors)}>
          {period}
        </Tile>
        <Tile title="Error ratio" figure={all && percent(all.errors, all.events)}>
          {all && `of ${counted(all.events, 'event')}`}
        </Tile>
        <Tile title="New errors" figure={fresh === undefined ? undefined : whole(fresh)} tone={fresh ? 'bad' : ''}>
          first seen in the last {SPANS[window].long}
        </Tile>
        <Tile title="Active APIs" figure={all && whole(all.total)}>
          {period}
        </Tile>
      </dl>
      <div class="columns">
        <ErrorChart />
        <Newest answer={newest} />
      </div>
      <div class="columns even">
        <Apis by="errors" answer={byErrors} limit={limit} />
        <Apis by="ratio" answer={isCut ? byRatio : byErrors} limit={limit} />
      </div>
    </>
  );
}

function Newest({ answer }: { answer: LiveAnswer<ErrorList> }): VNode {
  return (
    <LiveCard id="newest" title="What is new" hint="the errors that began last" answer={answer}>
      {({ errors, total }) => (
        <>
          <Table
            items={errors}
            keyOf={({ api, error }) => [api, error]}
            empty="No API has had an error."
            columns={[
              {
                title: 'API and error',
                cell: ({ api, error, firstSeen }) => (
                  <>
                    <MeterLink api={api} error={error} /> <NewMark firstSeen={firstSeen} />
                  </>
                ),
              },
              { title: 'First seen', kind: 'number', cell: ({ firstSeen }) => <Ago time={firstSeen} /> },
              { title: 'In all', kind: 'number', cell: ({ count }) => decimal(count) },
            ]}
          />
          <More shown={errors.length} total={total} noun="errors" />
        </>
      )}
    </LiveCard>
  );
}

function Apis({ by, answer, limit }: { by: 'errors' | 'ratio'; limit: number; answer: LiveAnswer<ApiList> }): VNode {
  const period = usePeriod(answer.body?.since);
  const title = by === 'errors' ? 'APIs by errors' : 'APIs by error ratio';
  return (
    <LiveCard id={`by-${by}`} title={title} hint={period} answer={answer}>
      {({ apis: listed, total }) => {
        const apis = listed.toSorted((a, b) => b[by] - a[by] || b.events - a.events).slice(0, limit);
        const fullBar = Math.max(apis[0]?.[by] ?? 0, by === 'ratio' ? HIGH_RATIO : 1);
        const figure = (column: typeof by, text: string): VNode => (column === by ? <b>{text}</b> : <>{text}</>);
        return (
          <>
            <Table
              items={apis}
              keyOf={({ api }) => api}
              empty={`No API has had an event ${period}.`}
              columns={[
                {
                  title: 'API',
                  cell: (row) => (
                    <>
                      <MeterLink api={row.api} />
                      <Bar share={row[by] / fullBar} tone={row.ratio >= HIGH_RATIO ? 'bad' : ''} />
                    </>
                  ),
                },
                { title: 'Errors', kind: 'number', cell: ({ errors }) => figure('errors', decimal(errors)) },
                { title: 'Events', kind: 'number', cell: ({ events }) => decimal(events) },
                {
                  title: 'Ratio',
                  kind: 'number',
                  cell: ({ errors, events }) => figure('ratio', percent(errors, events)),
                },
              ]}
            />
            <More shown={apis.length} total={total} noun="APIs" />
          </>
        );
      }}
    </LiveCard>
  );
}
