import { parseLabelText } from './label-text.js';
import { NO_ERROR } from './names.js';

/** A quote inside a value is escaped, so this matches only the label itself. */
const SUCCESS = new RegExp(`(?:^|,)error="${NO_ERROR}"`);

/** Whether a meter with these labels, as `labelText` spells them, counts errors. */
export function isFailing(labelText: string): boolean {
  return !SUCCESS.test(labelText);
}

/** A text that the meters of one API and error share, whatever their other labels. */
export function pairKeyOf(labelText: string, apiLabel: string): string {
  return JSON.stringify([labelValueIn(labelText, apiLabel), labelValueIn(labelText, 'error')]);
}

/** Reads what `pairKeyOf` gives. A label that the meter lacks is empty. */
export function pairOfKey(key: string): [api: string, error: string] {
  return JSON.parse(key) as [string, string];
}

/** The value of one label, without decoding the others. It is empty if the label is missing. */
export function labelValueIn(labelText: string, name: string): string {
  if (labelText.includes('\\')) return parseLabelText(labelText).find((label) => label[0] === name)?.[1] ?? '';
  // Without escapes, each quote opens or closes a value. A plain search for the name could find it inside one.
  for (let start = 0; ;) {
    const open = labelText.indexOf('"', start);
    const close = labelText.indexOf('"', open + 1);
    if (open < 0 || close < 0) return '';
    const isWanted = open - start === name.length + '='.length && labelText.startsWith(name, start);
    if (isWanted) return labelText.slice(open + 1, close);
    start = close + '",'.length;
  }
}
