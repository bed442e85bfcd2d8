import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { linkTo, type Place, viewOf, type ViewName } from './address.js';
import { PageContext } from './context.js';
import { visible } from './format.js';
import { Notices, verdictOf } from './parts/health.js';
import type { Poller } from './poller.js';
import type { PulseState } from './pulse.js';
import { BadLines } from './views/bad-lines.js';
import { Connect } from './views/connect.js';
import { DaemonView } from './views/daemon.js';
import { Detail } from './views/detail.js';
import { MetersView } from './views/meters.js';
import { Overview } from './views/overview.js';
import { SeriesView } from './views/series.js';

const VIEWS: Record<ViewName, { title: string; View: () => VNode }> = {
  overview: { title: 'Overview', View: Overview },
  detail: { title: '', View: Detail },
  meters: { title: 'Meters', View: MetersView },
  series: { title: 'Series', View: SeriesView },
  'bad-lines': { title: 'Bad lines', View: BadLines },
  daemon: { title: 'Daemon', View: DaemonView },
  connect: { title: 'Connect', View: Connect },
};
const TABS = ['overview', 'meters', 'series', 'bad-lines', 'daemon', 'connect'] as const;

/** The frame around every view: the tabs, and the daemon's health. */
export function App({ place, pulse, poller }: { place: Place; pulse: PulseState; poller: Poller }): VNode {
  const view = viewOf(place);
  const { title, View } = VIEWS[view];
  const verdict = verdictOf(pulse);
  // A view of something else starts afresh, so that it never shows the figures of the one before.
  const identity = JSON.stringify(view === 'detail' ? [place.api, place.error] : [view, place.metric]);
  const main = useFocusOnChange(identity);
  // Ages must stand still with the figures, or an error that goes on would look as if it had stopped.
  const pausedAtMs = poller.isPaused ? poller.answeredAtMs : undefined;
  useLayoutEffect(() => {
    const subject = title || visible([place.api, place.error].filter(Boolean).join(' '));
    document.title = `${verdict.tone === 'bad' ? `${verdict.label} · ` : ''}${subject} · meterd · ${location.host}`;
  });

  return (
    <>
      <header class="top">
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <span class="brand">
          <img src="page/icon.svg" alt="" width="24" height="24" />
          meterd
        </span>
        <nav aria-label="Views">
          {TABS.map((tab) => (
            <a
              href={linkTo({ view: tab === 'overview' ? null : tab, window: place.window })}
              aria-current={tab === view ? 'page' : undefined}
            >
              {VIEWS[tab].title}
            </a>
          ))}
        </nav>
        <span id="health" class={`pill ${verdict.tone}`} role="status">
          {verdict.label}
        </span>
      </header>
      <main ref={main} tabIndex={-1}>
        <Notices pulse={pulse} />
        {pulse.beat && (
          <PageContext.Provider value={{ ...pulse.beat, timeMs: pausedAtMs ?? pulse.beat.timeMs, place, poller }}>
            <div key={identity} class={pulse.failure ? 'view stale' : 'view'}>
              <View />
            </div>
          </PageContext.Provider>
        )}
      </main>
    </>
  );
}

/** The link that led to a new view is gone with the old one, so the keyboard starts again at the top of the content. */
function useFocusOnChange(identity: string): { current: HTMLElement | null } {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(identity);
  useLayoutEffect(() => {
    if (shown.current === identity) return;
    shown.current = identity;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [identity]);
  return main;
}
