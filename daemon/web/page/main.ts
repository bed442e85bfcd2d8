import type { MeterList, Reject, Status } from '../../../protocol/api/web-port.js';
import { byId, show } from './dom.js';
import { firstEventCommand } from './first-event.js';
import { clock } from './format.js';
import { MeterPanel, showApis } from './meters.js';
import { showHealth, showOverview } from './overview.js';
import { showPanels, showRejects } from './panels.js';
import { Trends } from './trends.js';
import { MeterView } from './view.js';

const MIN_PAUSE_MS = 2000;
const MAX_PAUSE_MS = 30_000;
/** The pause is this many times what the answers took, so that a page left open costs a large daemon little. */
const PAUSE_FACTOR = 10;
const TIMEOUT_MS = 15_000;

/** Asks the daemon again and again, and shows its answers. */
class Dashboard {
  private readonly overview = new Trends();
  private readonly meters = new MeterPanel();
  private readonly view = new MeterView(() => void this.refreshMeters().catch((error) => this.showFailure(error)));
  private timer: number | undefined;
  private lastAnswerMs: number | undefined;
  private meterReads = 0;

  start(): void {
    document.addEventListener('visibilitychange', () => this.timer !== undefined && void this.refresh());
    void this.refresh();
  }

  private async refresh(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    const startMs = performance.now();
    let pauseMs = MIN_PAUSE_MS;
    const reads = document.hidden ? [] : [this.refreshStatus(), this.refreshMeters(), refreshRejects()];
    const failure = (await Promise.allSettled(reads)).find((result) => result.status === 'rejected');
    if (failure) this.showFailure(failure.reason);
    else if (reads.length > 0) {
      // The first round also waits for connections and for the page's layout.
      if (this.lastAnswerMs !== undefined) pauseMs = Math.max(pauseMs, PAUSE_FACTOR * (performance.now() - startMs));
      this.lastAnswerMs = Date.now();
      byId('main').classList.remove('stale');
    }
    this.timer = setTimeout(() => void this.refresh(), Math.min(pauseMs, MAX_PAUSE_MS));
  }

  private async refreshMeters(): Promise<void> {
    const thisRead = ++this.meterReads;
    const list = await read<MeterList>(`v1/meters?${this.view.query}`);
    // The answer for an earlier filter can be the later one to arrive.
    if (thisRead === this.meterReads) this.meters.show(list, Date.now());
  }

  private async refreshStatus(): Promise<void> {
    const status = await read<Status>('v1/status');
    byId('main').hidden = false;
    byId('events').hidden = status.meters === 0;
    byId('empty').hidden = status.meters > 0;
    show(byId('empty-title'), status.series === 0 ? 'Waiting for the first event' : 'No API events yet');
    show(byId('command'), firstEventCommand(status.listeners, location.hostname));
    showOverview(status, this.overview, Date.now());
    showApis(status.apis);
    showPanels(status);
  }

  private showFailure(error: unknown): void {
    const cause = error instanceof Error ? error.message : String(error);
    const age = this.lastAnswerMs === undefined ? '' : ` The figures are from ${clock(this.lastAnswerMs)}.`;
    showHealth('bad', 'No answer', [['bad', `meterd does not answer (${cause}).${age} Trying again.`]]);
    byId('main').classList.add('stale');
  }
}

async function read<Body>(path: string): Promise<Body> {
  // `fetch` refuses a URL with credentials, which a relative one would inherit from the address bar.
  const url = Object.assign(new URL(path, location.href), { username: '', password: '' });
  const reply = await fetch(url, { cache: 'no-store', signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!reply.ok) throw new Error(`status ${reply.status}`);
  return (await reply.json()) as Body;
}

async function refreshRejects(): Promise<void> {
  showRejects((await read<{ rejects: Reject[] }>('v1/rejects')).rejects);
}

new Dashboard().start();
