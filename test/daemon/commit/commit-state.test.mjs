import t from 'tap';
import { CommitState } from '../../../daemon/commit/commit-state.ts';

/** Where a list of events leads, and the levels of what was logged on the way. */
function after(events) {
  const logged = [];
  const state = new CommitState({ info: () => logged.push('info'), error: () => logged.push('error') });
  for (const event of events.split(' ')) state.move(event, ['fail', 'stall'].includes(event) ? 'a cause' : undefined);
  return [state.name, state.isHealthy, ...logged];
}

t.test('only a whole operation without a fault makes the journal healthy again', async (t) => {
  t.strictSame(after('begin end begin'), ['writing', true]);
  t.strictSame(after('begin fail end'), ['failed', false, 'error']);
  t.strictSame(after('begin stall end'), ['failed', false, 'error']);
  t.strictSame(after('begin fail end begin'), ['healing', false, 'error']);
  t.strictSame(after('begin fail end begin stall fail end'), ['failed', false, 'error']);
  t.strictSame(after('begin stall end begin end'), ['ready', true, 'error', 'info']);
  t.strictSame(after('begin fail end close'), ['closed', false, 'error']);
});

t.test('an event that cannot happen is a fault of the program', async (t) => {
  for (const events of ['end', 'begin begin', 'begin close', 'begin fail begin', 'stall', 'close begin']) {
    t.throws(() => after(events), /: no \w+ in the state \w+$/, events);
  }
});
