import type { Reject, Status } from '../../../protocol/api/web-port.js';
import type { TransportName } from '../../../protocol/model/transports.js';
import { byId, type Child, element, note, show, table } from './dom.js';
import { bytes, clock, counted, decimal, visible, whole } from './format.js';

export function showPanels(status: Status): void {
  show(byId('received'), ...received(status));
  show(byId('losses'), losses(status));
  show(byId('top-metrics'), topMetrics(status));
  show(byId('workers'), ...workers(status));
  show(byId('journal'), journal(status));
  show(byId('producers'), ...producers(status));
}

export function showRejects(rejects: readonly Reject[]): void {
  const items = rejects.map(({ time, transport, sender, reason, message, line }) =>
    element(
      'li',
      '',
      element('span', 'tag warn', reason),
      element('span', 'message', visible(message, 300)),
      element('small', 'muted', `${transport}${sender ? ` ${visible(sender)}` : ''} · ${clock(time)}`),
      ...(line ? [element('code', '', visible(line, 300))] : []),
    ),
  );
  const parts = [items.length > 0 ? element('ol', 'rejects', ...items) : note('No line has been refused.')];
  if (rejects.length > 0 && !rejects.some(({ line }) => line)) {
    parts.unshift(note('Senders and lines are shown only on loopback or with a login.'));
  }
  show(byId('rejects'), ...parts);
}

function received({ listeners, lines, batches, datagrams }: Status): Child[] {
  const rows = (Object.keys(batches) as TransportName[]).flatMap((transport) => {
    const address = listeners[transport];
    if (address === null) return [];
    const batch = batches[transport];
    const title = transport === 'unixgram' ? 'Unix socket' : transport.toUpperCase();
    const name = element('span', 'name', title, ' ', element('small', 'muted', address));
    return [[name, whole(lines.byTransport[transport]), batch.count ? decimal(batch.lines / batch.count) : '–']];
  });
  const headings = ['Listener', 'Lines', 'Per batch'];
  return [table(headings, rows), note(`${counted(datagrams.received, 'datagram')} received.`)];
}

function losses({ lines, datagrams }: Status): Child {
  const row = (label: Child, count: number): Child[] => [label, element('span', count ? '' : 'muted', whole(count))];
  const reasons = Object.entries(lines.rejected).filter(([, count]) => count > 0);
  const refused = reasons
    .sort((a, b) => b[1] - a[1])
    .map(([reason, count]) => row(element('span', '', 'Refused ', element('span', 'tag warn', reason)), count));
  return table(
    [],
    [
      ...(refused.length > 0 ? refused : [row('Refused', 0)]),
      row('Overflowed past a series limit', lines.overflowed),
      row('Dropped by a mapping rule', lines.droppedByRule),
      row('Datagrams dropped by the kernel', datagrams.droppedByKernel),
    ],
  );
}

function topMetrics({ topMetrics }: Status): Child {
  if (topMetrics.length === 0) return note('No series yet.');
  const rows = topMetrics.map(({ name, kind, series }) => [
    element('span', 'name', visible(name), ' ', element('span', 'tag', kind)),
    whole(series),
  ]);
  return table(['Metric', 'Series'], rows);
}

function workers({ workers, path }: Status): Child[] {
  const rows = workers.map(({ id, up, lines, restarts }) => [
    String(id),
    element('span', up ? 'good' : 'bad', up ? 'up' : 'down'),
    whole(lines),
    element('span', restarts ? 'warn' : 'muted', whole(restarts)),
  ]);
  return [table(['Worker', 'State', 'Lines', 'Restarts'], rows, 2), note(`Sockets are read on the ${path} path.`)];
}

function journal({ journal }: Status): Child {
  if (!journal.enabled) return note('Off: totals are kept in memory and start from 0 at each restart.');
  return table(
    [],
    [
      ['State', element('span', journal.healthy ? 'good' : 'bad', journal.healthy ? 'healthy' : 'failing')],
      ['Size', bytes(journal.sizeBytes)],
      ['Syncs', whole(journal.syncs)],
      ['Checkpoints', whole(journal.checkpoints)],
    ],
  );
}

function producers({ producers: { count, sample } }: Status): Child[] {
  if (count === 0) return [note('None has joined. The batching client and meterd send join as producers.')];
  const rows = sample.map(({ id, sequence }) => [element('bdi', 'name', visible(id)), whole(sequence)]);
  const more = count > sample.length ? [note(`The first ${sample.length} of ${whole(count)}.`)] : [];
  return [table(['Producer', 'Last sequence'], rows), ...more];
}
