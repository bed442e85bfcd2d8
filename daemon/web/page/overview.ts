import type { Status } from '../../../protocol/api/web-port.js';
import { bar, byId, type Child, element, show } from './dom.js';
import { bytes, compact, counted, decimal, duration, percent, whole } from './format.js';
import type { Trends } from './trends.js';

type Tone = 'good' | 'warn' | 'bad';
type Notice = readonly [tone: Tone, text: string];

const NEARLY_FULL = 0.9;

/** The top of the page: is anything wrong now, and the few figures that say so. */
export function showOverview(status: Status, trends: Trends, nowMs: number): void {
  const { lines, datagrams } = status;
  const totals = {
    received: sum(lines.byTransport),
    refused: sum(lines.rejected),
    overflowed: lines.overflowed,
    dropped: datagrams.droppedByKernel,
  };
  for (const [key, total] of Object.entries(totals)) trends.record(key, nowMs, total);

  const flow = (title: string, key: keyof typeof totals, noun: string, tone = ''): HTMLElement => {
    const rate = trends.rate(key);
    const figure = element('b', rate ? tone : '', rate === undefined ? '–' : decimal(rate));
    return tile(title, [figure, ' /s'], `${counted(totals[key], noun)} in all`);
  };
  const room = (title: string, share: number, used: string, limit: string): HTMLElement =>
    tile(title, [element('b', '', used), ` of ${limit}`], bar(share, share >= NEARLY_FULL ? 'bad' : ''));
  const { series, seriesLimit, memoryUsedBytes, memoryLimitBytes } = status;
  show(
    byId('tiles'),
    flow('Received', 'received', 'line'),
    flow('Refused', 'refused', 'line', 'warn'),
    flow('Overflowed', 'overflowed', 'line', 'warn'),
    flow('Dropped by the kernel', 'dropped', 'datagram', 'bad'),
    room('Series', series / seriesLimit, whole(series), compact(seriesLimit)),
    room('Series memory', memoryUsedBytes / memoryLimitBytes, bytes(memoryUsedBytes), bytes(memoryLimitBytes)),
  );

  const notices = noticesOf(status, trends);
  const worst = (['bad', 'warn'] as const).find((tone) => notices.some((notice) => notice[0] === tone));
  showHealth(worst ?? 'good', worst ? 'Needs attention' : 'Healthy', notices);
  show(byId('about'), `${status.version} · up ${duration(status.uptimeSeconds)}`);
  byId('metrics-link').setAttribute('href', `.${status.telemetryPath}`);
}

export function showHealth(tone: Tone, label: string, notices: readonly Notice[]): void {
  byId('health').className = `pill ${tone}`;
  show(byId('health'), label);
  show(byId('notices'), ...notices.map(([noticeTone, text]) => element('li', noticeTone, text)));
  document.title = `${tone === 'good' ? '' : `${label} · `}meterd · ${location.host}`;
}

function noticesOf(status: Status, trends: Trends): Notice[] {
  const notices: Notice[] = [];
  if (!status.journal.healthy) {
    notices.push([
      'bad',
      'The journal cannot be written: batches get 503, and a crash would lose counts. Check the disk.',
    ]);
  }
  for (const { id, up } of status.workers) if (!up) notices.push(['bad', `Worker ${id} is down. The log says why.`]);
  if (trends.rate('dropped')) {
    notices.push(['bad', 'The kernel is dropping datagrams. Raise --statsd.read-buffer, or batch lines or use TCP.']);
  }
  if (trends.rate('overflowed')) {
    notices.push(['warn', 'A series limit is reached: new series are counted together as overflow, without labels.']);
  }
  for (const [flag, share] of [
    ['--limits.max-series', status.series / status.seriesLimit],
    ['--limits.max-memory', status.memoryUsedBytes / status.memoryLimitBytes],
  ] as const) {
    if (share >= NEARLY_FULL) notices.push(['warn', `${percent(Math.min(share, 1))} of ${flag} is in use.`]);
  }
  return notices;
}

function tile(title: string, figure: Child[], detail: Child): HTMLElement {
  return element('div', '', element('dt', '', title), element('dd', '', ...figure), element('dd', 'detail', detail));
}

function sum(counts: Readonly<Record<string, number>>): number {
  return Object.values(counts).reduce((total, count) => total + count, 0);
}
