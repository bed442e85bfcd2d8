// The lines that stand beside the table. They hold the text of senders, so they must be made printable.
import { WINDOW_MS } from '../../../protocol/api/web-port.js';
import { ageText, countText, percentText } from './figures.js';
import { ageMsOf, RATIO_WINDOW, type TopOverview } from './reader.js';

export function problemLines({ health }: TopOverview): string[] {
  return health.problems.map(({ code, message }) => `PROBLEM ${code}: ${message}`);
}

/** Says how many events have failed lately, and which errors are new. */
export function activityLines({ apis: { events, errors, since }, newest }: TopOverview): string[] {
  const countedMs = Math.max(0, Date.now() - Date.parse(since));
  const failed = `${countText(errors)} of ${countText(events)} events failed (${percentText(errors / events)}%)`;
  const reach = countedMs < WINDOW_MS['1h'] ? ` Recent counts began ${ageText(countedMs)} ago.` : '';
  const lines = [`Last ${RATIO_WINDOW}: ${events > 0 ? failed : 'no events'}.${reach}`];

  const named = newest.errors
    .slice(0, newest.newInWindow)
    .map((each) => `${each.api ?? '-'} ${each.error ?? '-'} (${ageText(ageMsOf(each))} ago)`);
  const more = newest.newInWindow > named.length ? `, and ${newest.newInWindow - named.length} more` : '';
  return named.length > 0 ? [...lines, `New: ${named.join(', ')}${more}`] : lines;
}
