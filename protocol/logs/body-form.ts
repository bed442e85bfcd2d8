import { type FormChooser, formOf } from '../lines/reframer.js';
import { isPadding } from '../lines/line-text.js';

const [CLOSE_ARRAY, CLOSE_OBJECT, NEWLINE] = Buffer.from(']}\n');

/**
 * Tells whether a body of logs holds lines or JSON items. A batch of lines may begin anywhere in a log, also at a value
 * that a program has printed, so a body counts as JSON only if it ends as it begins.
 */
export function logFormChooser(body: readonly Buffer[]): FormChooser {
  const isText = (byte: number): boolean => !isPadding(byte);
  const lastByte = body.findLast((block) => block.some(isText))?.findLast(isText);
  return (text, mustDecide) => {
    const form = formOf(text, mustDecide);
    if (form === 'array') return lastByte === CLOSE_ARRAY ? form : 'lines';
    if (form === undefined) return undefined;
    if (lastByte !== CLOSE_OBJECT) return 'lines';
    // Fluent Bit's `json_stream` puts objects side by side, with no newline at all.
    const isStream = !text.includes(NEWLINE) && text.toString('latin1', 0, 2) === '{"' && text.includes('}{"');
    return isStream ? 'objects' : form;
  };
}
