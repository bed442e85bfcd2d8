import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RecentWindow } from '../../../../protocol/api/web-port.js';
import { linkTo, SPANS, spanOf } from '../address.js';
import { usePage } from '../context.js';
import { clock } from '../format.js';

/** The top of a view: its title, and its controls as children. */
export function Heading({ title, children }: { title: ComponentChildren; children?: ComponentChildren }): VNode {
  return (
    <div class="heading">
      <h1>{title}</h1>
      {children}
    </div>
  );
}

/** Says how fresh the figures are, and lets the reader hold them still. */
export function Freshness(): VNode {
  const { poller } = usePage();
  const [isPaused, setPaused] = useState(poller.isPaused);
  const toggle = (): void => {
    poller.pause(!isPaused);
    setPaused(!isPaused);
  };
  return (
    <span id="freshness">
      <small class={isPaused ? 'warn' : 'muted'}>
        {isPaused ? 'Paused' : 'Updated'} {poller.updatedMs ? clock(poller.updatedMs) : '…'}
      </small>
      <button onClick={toggle}>{isPaused ? 'Resume' : 'Pause'}</button>
    </span>
  );
}

export function SpanSwitch(): VNode {
  const { place } = usePage();
  return (
    <nav class="switch" aria-label="Window of time">
      {(Object.keys(SPANS) as RecentWindow[]).map((name) => (
        <a href={linkTo({ ...place, window: name })} aria-current={name === spanOf(place) ? 'true' : undefined}>
          {SPANS[name].short}
        </a>
      ))}
    </nav>
  );
}

/** Words for what the recent counts cover: the chosen window, or less if they began at `since` within it. */
export function usePeriod(since: string | undefined): string {
  const { place, timeMs } = usePage();
  const { long, ms } = SPANS[spanOf(place)];
  return since && Date.parse(since) > timeMs - ms ? `since ${clock(since)}` : `in the last ${long}`;
}

/** Explains low figures in the hour after a restart, which would look like lost data. */
export function SinceNote({ since }: { since: string | undefined }): VNode | null {
  const { status, timeMs } = usePage();
  if (!since || Date.parse(since) <= timeMs - SPANS['1h'].ms) return null;
  // Counting starts a little after the process, once the journal is read.
  const isFromStart = Date.parse(since) - Date.parse(status.startedAt) < 60_000;
  return (
    <p id="since" class="note">
      Recent counts and charts begin at {clock(since)}, when{' '}
      {isFromStart ? 'meterd started' : 'older ones gave way to the memory limit'}.{' '}
      {(status.journal.enabled || !isFromStart) && 'Totals, and first and last seen, are kept from before.'}
    </p>
  );
}
