import type { VNode } from 'preact';
import type { BriefStatus } from '../../../../protocol/api/web-port.js';
import type { TransportName } from '../../../../protocol/model/transports.js';
import { linkTo } from '../address.js';
import { usePage } from '../context.js';
import { bytes, clock, compact, counted, decimal, duration, sum, whole } from '../format.js';
import { Bar, Card, Tile } from '../parts/card.js';
import { Heading } from '../parts/heading.js';
import { Table } from '../parts/table.js';
import { UserText } from '../parts/text.js';

const NEARLY_FULL = 0.9;

/** What the daemon itself takes in, loses and holds. */
export function DaemonView(): VNode {
  const { status } = usePage();
  const { series, seriesLimit, memoryUsedBytes, memoryLimitBytes } = status;
  return (
    <>
      <Heading title="Daemon">
        <a href={`.${status.telemetryPath}`}>Prometheus metrics</a>
      </Heading>
      <p id="about" class="muted">
        meterd {status.version} started at {clock(status.startedAt)}, {duration(status.uptimeSeconds)} ago. The figures
        here count from then. {status.journal.enabled && 'The totals of meters and series go on through a restart.'}
      </p>
      <dl class="tiles six">
        <Flow title="Received" noun="line" totalOf={({ lines }) => sum(Object.values(lines.byTransport))} />
        <Flow title="Refused" noun="line" tone="warn" totalOf={({ lines }) => sum(Object.values(lines.rejected))} />
        <Flow title="Overflowed" noun="line" tone="warn" totalOf={({ lines }) => lines.overflowed} />
        <Flow title="Dropped by the kernel" noun="datagram" tone="bad" totalOf={(of) => of.datagrams.droppedByKernel} />
        <Room title="Series" share={series / seriesLimit} used={whole(series)} limit={compact(seriesLimit)} />
        <Room
          title="Series memory"
          share={memoryUsedBytes / memoryLimitBytes}
          used={bytes(memoryUsedBytes)}
          limit={bytes(memoryLimitBytes)}
        />
      </dl>
      <div class="columns even">
        <Received status={status} />
        <Workers status={status} />
        <JournalCard journal={status.journal} />
        <ProducersCard producers={status.producers} />
      </div>
    </>
  );
}

function Flow(props: { title: string; noun: string; tone?: string; totalOf: (status: BriefStatus) => number }): VNode {
  const { status, earlier } = usePage();
  const { title, noun, tone, totalOf } = props;
  const rate = earlier && (totalOf(status) - totalOf(earlier)) / (status.uptimeSeconds - earlier.uptimeSeconds);
  const figure = (
    <>
      {rate === undefined ? '–' : decimal(rate)} <small>per second</small>
    </>
  );
  return (
    <Tile title={title} figure={figure} tone={rate ? tone : ''}>
      {counted(totalOf(status), noun)} since {clock(status.startedAt)}
    </Tile>
  );
}

function Room({ title, share, used, limit }: { title: string; share: number; used: string; limit: string }): VNode {
  const figure = (
    <>
      {used} <small>of {limit}</small>
    </>
  );
  return (
    <Tile title={title} figure={figure}>
      <Bar share={share} tone={share >= NEARLY_FULL ? 'bad' : ''} />
    </Tile>
  );
}

function Received({ status: { listeners, lines, batches, datagrams } }: { status: BriefStatus }): VNode {
  const transports = Object.keys(batches) as TransportName[];
  const perBatch = ({ count, lines }: { count: number; lines: number }): string =>
    count ? decimal(lines / count) : '–';
  return (
    <Card id="received" title="Listeners">
      <Table
        items={transports.filter((name) => listeners[name] !== null || lines.byTransport[name] > 0)}
        keyOf={(name) => name}
        empty="No listener is on."
        columns={[
          { title: 'Transport', cell: (name) => name },
          { title: 'Bound to', cell: (name) => listeners[name] ?? '–' },
          { title: 'Lines', kind: 'number', cell: (name) => whole(lines.byTransport[name]) },
          { title: 'Per batch', kind: 'number', cell: (name) => perBatch(batches[name]) },
        ]}
      />
      <p class="note">
        {counted(datagrams.received, 'datagram')} received. {counted(lines.droppedByRule, 'line')} dropped by a rule,
        and <a href={linkTo({ view: 'bad-lines' })}>{whole(sum(Object.values(lines.rejected)))} refused</a>.
      </p>
    </Card>
  );
}

function Workers({ status: { workers, path } }: { status: BriefStatus }): VNode {
  return (
    <Card id="workers" title="Workers">
      <Table
        items={workers}
        keyOf={({ id }) => id}
        columns={[
          { title: 'Worker', cell: ({ id }) => id },
          { title: 'State', cell: ({ up }) => <span class={up ? 'good' : 'bad'}>{up ? 'up' : 'down'}</span> },
          { title: 'Lines', kind: 'number', cell: ({ lines }) => whole(lines) },
          { title: 'Restarts', kind: 'number', cell: ({ restarts }) => whole(restarts) },
        ]}
      />
      <p class="note">Sockets are read on the {path} path.</p>
    </Card>
  );
}

function JournalCard({ journal }: Pick<BriefStatus, 'journal'>): VNode {
  const state = <span class={journal.healthy ? 'good' : 'bad'}>{journal.healthy ? 'healthy' : 'failing'}</span>;
  return (
    <Card id="journal" title="Journal">
      <Table
        items={journal.enabled ? [journal] : []}
        keyOf={() => 'journal'}
        empty="Off: totals are kept in memory and start from 0 at each restart."
        columns={[
          { title: 'State', cell: () => state },
          { title: 'Size', kind: 'number', cell: ({ sizeBytes }) => bytes(sizeBytes) },
          { title: 'Syncs', kind: 'number', cell: ({ syncs }) => whole(syncs) },
          { title: 'Checkpoints', kind: 'number', cell: ({ checkpoints }) => whole(checkpoints) },
        ]}
      />
    </Card>
  );
}

function ProducersCard({ producers: { count, sample } }: Pick<BriefStatus, 'producers'>): VNode {
  return (
    <Card
      id="producers"
      title="Producers"
      hint={count > sample.length && `the first ${sample.length} of ${whole(count)}`}
    >
      <Table
        items={sample}
        keyOf={({ id }) => id}
        empty="None has joined. The batching client and meterd send join as producers."
        columns={[
          { title: 'Producer', cell: ({ id }) => <UserText text={id} /> },
          { title: 'Last sequence', kind: 'number', cell: ({ sequence }) => whole(sequence) },
        ]}
      />
    </Card>
  );
}
