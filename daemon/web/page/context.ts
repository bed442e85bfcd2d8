import { createContext } from 'preact';
import { useContext, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { type Place, queryOf } from './address.js';
import type { Answer, Poller } from './poller.js';
import type { Heartbeat } from './pulse.js';

/** What every part of a view may need. */
export interface PageState extends Heartbeat {
  readonly place: Place;
  readonly poller: Poller;
}

export const PageContext = createContext<PageState | null>(null);

export function usePage(): PageState {
  return useContext(PageContext)!;
}

export interface LiveAnswer<Body> extends Answer<Body> {
  /** No answer has come for the present parameters. `body` may still be that for the last ones. */
  readonly isLoading: boolean;
}

/** Keeps reading a route for as long as the part that calls this is shown. Without a `route` it reads nothing. */
export function useRoute<Body>(route: string | null, parameters: Parameters<typeof queryOf>[0] = {}): LiveAnswer<Body> {
  const { poller } = usePage();
  const path = route === null ? undefined : `v1/${route}?${queryOf(parameters)}`;
  const [latest, setLatest] = useState<Answer<Body> & { path?: string }>({});
  // Effects run from the inside out. Starting here asks for a view's main figures before those of its cards.
  const endWatch = useMemo(
    () => (path ? poller.watch<Body>(path, (answer) => setLatest({ ...answer, path })) : undefined),
    [poller, path],
  );
  useLayoutEffect(() => endWatch, [endWatch]);
  return path ? { body: latest.body, error: latest.error, isLoading: latest.path !== path } : { isLoading: false };
}
