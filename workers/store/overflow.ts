// The labels of the series into which lines go that find no room for their own.
import { labelText } from '../../protocol/model/label-text.js';
import { staysInReserve, NO_ERROR, OVERFLOW_LABEL } from '../../protocol/model/names.js';
import type { Label } from '../../protocol/model/row.js';

const OVERFLOW: Label = [OVERFLOW_LABEL, 'true'];
const OF_METRIC = labelText([OVERFLOW]);
const OF_SUCCESSES = labelText([['error', NO_ERROR], OVERFLOW]);
const OF_ERRORS = labelText([['error', 'OVERFLOW'], OVERFLOW]);

/** A metric's last resort. Meters have two, so that the ratio of errors stays true. */
export function lastResortText(isMeter: boolean, isSuccess: boolean): string {
  if (!isMeter) return OF_METRIC;
  return isSuccess ? OF_SUCCESSES : OF_ERRORS;
}

/** Any other overflow series is a meter in the reserve. */
export function isLastResort(text: string): boolean {
  return text === OF_METRIC || text === OF_SUCCESSES || text === OF_ERRORS;
}

/** What is left of a meter in the reserve. */
export function identityText(labels: readonly Label[], apiLabel: string): string {
  const kept = [...labels.filter(([name]) => staysInReserve(name, apiLabel)), OVERFLOW];
  return labelText(kept.sort(([some], [other]) => (some < other ? -1 : 1)));
}
