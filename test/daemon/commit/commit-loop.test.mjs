import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { CommitLoop } from '../../../daemon/commit/commit-loop.ts';
import { ManualClock } from '../../support/manual-clock.mjs';

t.test(
  'a commit that fails during a stop is reported, and the stop neither goes on nor holds the thread',
  async (t) => {
    const events = [];
    const commits = {
      areRequestsWaiting: () => false,
      commit: () => Promise.reject(new Error('the sync failed')),
      onFatal: ({ message }) => events.push(message),
    };
    const loop = new CommitLoop(commits, new ManualClock());
    loop.kick();
    void loop.end().then(() => events.push('ended'));
    await turn();
    loop.kick();
    await turn();
    t.strictSame(events, ['the sync failed']);
  },
);
