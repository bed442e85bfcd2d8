import type { VNode } from 'preact';
import type { ListedMeter, MeterList } from '../../../../protocol/api/web-port.js';
import { go, linkTo, queryOf } from '../address.js';
import { usePage, useRoute } from '../context.js';
import { counted, decimal } from '../format.js';
import { LiveCard } from '../parts/card.js';
import { FilterField } from '../parts/filter.js';
import { Freshness, Heading, SinceNote } from '../parts/heading.js';
import { More, Table, type TableColumn, useRows } from '../parts/table.js';
import { Ago, Labels, MeterLink, UserText } from '../parts/text.js';

/** The orders that `/v1/meters` knows. The first is the page's default. */
const SORTS = {
  recent: 'Events in 5 minutes',
  lastSeen: 'Last seen',
  firstSeen: 'First seen',
  count: 'Events in all',
  api: 'API',
  error: 'Error',
  m1Rate: 'Rate over 1 minute',
  m5Rate: 'Rate over 5 minutes',
  m15Rate: 'Rate over 15 minutes',
  meanRate: 'Mean rate',
} as const;

type MeterOrder = keyof typeof SORTS;

/** Every meter with all its labels, to search and to sort. */
export function MetersView(): VNode {
  const place = { ...usePage().place, view: 'meters' };
  const sorts = Object.keys(SORTS) as MeterOrder[];
  const sort = sorts.find((name) => name === place.sort) ?? sorts[0];
  const errorsOnly = /^(true|1)$/i.test(place.errorsOnly ?? '') ? 'true' : null;
  const query = { api: place.api, error: place.error, search: place.search, errorsOnly, sort, limit: useRows(100) };
  const answer = useRoute<MeterList>('meters', query);

  const sorting = (name: MeterOrder): TableColumn<ListedMeter>['sorting'] => ({
    link: linkTo({ ...place, sort: name }),
    order: name !== sort ? undefined : name === 'api' ? 'ascending' : 'descending',
  });
  const rate = sort.endsWith('Rate') ? (sort as Extract<MeterOrder, `${string}Rate`>) : 'm1Rate';
  const columns: TableColumn<ListedMeter>[] = [
    { title: 'Meter', sorting: sorting('api'), cell: nameOf },
    { title: '1 min', kind: 'number optional', cell: ({ recent }) => decimal(recent['1m']) },
    { title: '5 min', kind: 'number', sorting: sorting('recent'), cell: ({ recent }) => decimal(recent['5m']) },
    { title: '1 hour', kind: 'number optional', cell: ({ recent }) => decimal(recent['1h']) },
    { title: 'In all', kind: 'number', sorting: sorting('count'), cell: ({ count }) => decimal(count) },
    { title: 'Per second', kind: 'number optional', sorting: sorting(rate), cell: (meter) => decimal(meter[rate]) },
    ...(['firstSeen', 'lastSeen'] as const).map((name): TableColumn<ListedMeter> => ({
      title: SORTS[name],
      kind: 'number optional',
      sorting: sorting(name),
      cell: (meter) => <Ago time={meter[name]} />,
    })),
  ];
  return (
    <>
      <Heading title="Meters">
        <Freshness />
      </Heading>
      <div class="toolbar">
        <FilterField choice="search" label="Filter" example="fetch, broker=2" />
        <label>
          <input
            id="errors-only"
            type="checkbox"
            checked={errorsOnly !== null}
            onChange={({ currentTarget }) => go({ ...place, errorsOnly: currentTarget.checked ? 'true' : null })}
          />{' '}
          Errors only
        </label>
        <label>
          Order{' '}
          <select id="sort" value={sort} onChange={({ currentTarget }) => go({ ...place, sort: currentTarget.value })}>
            {sorts.map((name) => (
              <option value={name}>{SORTS[name]}</option>
            ))}
          </select>
        </label>
        {(['api', 'error'] as const).map(
          (name) =>
            place[name] && (
              <a class="tag exact" href={linkTo({ ...place, [name]: null })} title="Remove this filter">
                {SORTS[name]} is exactly <UserText text={place[name]} /> ×
              </a>
            ),
        )}
      </div>
      <SinceNote since={answer.body?.since} />
      <LiveCard
        id="meters"
        title={answer.body ? counted(answer.body.total, 'meter') : 'Meters'}
        hint={<a href={`v1/meters?${queryOf(query)}`}>as JSON</a>}
        answer={answer}
      >
        {({ meters, total }) => (
          <>
            <Table
              items={meters}
              keyOf={({ api, error, labels }) => [api, error, labels]}
              columns={columns}
              empty="No meter matches."
            />
            <More shown={meters.length} total={total} noun="meters" />
          </>
        )}
      </LiveCard>
    </>
  );
}

function nameOf({ api, error, labels }: ListedMeter): VNode {
  return (
    <>
      <MeterLink api={api} error={error} /> <Labels labels={labels} />
    </>
  );
}
