import type { MeterList, Reject, Status } from '../../../protocol/api/web-port.js';
import { byId, show } from './dom.js';
import { firstEventCommand } from './first-event.js';
import { clock } from './format.js';
import { redrawChart, showApis, showMeters } from './meters.js';
import { showHealth, showOverview } from './overview.js';
import { showPanels, showRejects } from './panels.js';
import { meterQuery, watchView } from './view.js';

const MIN_PAUSE_MS = 2000;
const MAX_PAUSE_MS = 30_000;
/** The pause is this many times what the answers took, so that a page left open costs a large daemon little. */
const PAUSE_FACTOR = 10;
const TIMEOUT_MS = 15_000;

let timer: number | undefined;
let lastAnswerMs: number | undefined;
let meterReads = 0;

async function read<Body>(path: string): Promise<Body> {
  // `fetch` refuses a URL with credentials, which a relative one would inherit from the address bar.
  const url = Object.assign(new URL(path, location.href), { username: '', password: '' });
  const reply = await fetch(url, { cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return (await reply.json()) as Body;
}

async function refreshMeters(): Promise<void> {
  const thisRead = ++meterReads;
  const list = await read<MeterList>(`v1/meters?${meterQuery()}`);
  // The answer for an earlier filter can be the later one to arrive.
  if (thisRead === meterReads) showMeters(list, Date.now());
}

async function refreshStatus(): Promise<void> {
  const status = await read<Status>('v1/status');
  byId('main').hidden = false;
  byId('events').hidden = status.meters === 0;
  byId('empty').hidden = status.meters > 0;
  show(byId('empty-title'), status.series === 0 ? 'Waiting for the first event' : 'No API events yet');
  show(byId('command'), firstEventCommand(status.listeners, location.hostname));
  showOverview(status, Date.now());
  showApis(status.apis);
  showPanels(status);
}

async function refreshRejects(): Promise<void> {
  showRejects((await read<{ rejects: Reject[] }>('v1/rejects')).rejects);
}

function showFailure(error: unknown): void {
  const cause = error instanceof Error ? error.message : String(error);
  const age = lastAnswerMs === undefined ? '' : ` The figures are from ${clock(lastAnswerMs)}.`;
  showHealth('bad', 'No answer', [['bad', `meterd does not answer (${cause}).${age} Trying again.`]]);
  byId('main').classList.add('stale');
}

async function refresh(): Promise<void> {
  timer = undefined;
  const startMs = performance.now();
  let pauseMs = MIN_PAUSE_MS;
  const reads = document.hidden ? [] : [refreshStatus(), refreshMeters(), refreshRejects()];
  const results = await Promise.allSettled(reads);
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) showFailure(failure.reason);
  else if (results.length > 0) {
    // The first round also waits for connections and for the page's layout.
    if (lastAnswerMs !== undefined) pauseMs = Math.max(pauseMs, PAUSE_FACTOR * (performance.now() - startMs));
    lastAnswerMs = Date.now();
    byId('main').classList.remove('stale');
  }
  timer = setTimeout(() => void refresh(), Math.min(pauseMs, MAX_PAUSE_MS));
}

watchView(() => void refreshMeters().catch(showFailure));
new ResizeObserver(redrawChart).observe(byId('chart'));
document.addEventListener('visibilitychange', () => {
  if (timer === undefined) return;
  clearTimeout(timer);
  void refresh();
});
void refresh();
