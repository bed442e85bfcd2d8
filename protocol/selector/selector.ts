import { MeterdError } from '../model/error.js';
import { printable } from '../model/printable.js';

/** The label that stands for the metric's name. */
export const NAME_LABEL = '__name__';

export type MatchOperator = '=' | '!=' | '=~' | '!~';

/** One test of a label, such as `api=~"cart.*"`. A label that a series lacks counts as the empty text. */
export interface Condition {
  readonly label: string;
  readonly operator: MatchOperator;
  readonly value: string;
}

/** A PromQL selector, whose conditions must all hold. It is plain data, so it can be posted to a thread. */
export type Selector = readonly Condition[];

/** How much of the selector a message quotes on each side of the fault. */
const QUOTED_CHARACTERS = 30;

/** A selector that cannot be read. The message is one line, and quotes the text with `>>>` before the fault. */
export class SelectorError extends MeterdError {
  constructor(
    readonly reason: string,
    text: string,
    /** Where the fault starts in the text, from 0. */
    readonly offset: number,
  ) {
    const [start, end] = [Math.max(0, offset - QUOTED_CHARACTERS), offset + QUOTED_CHARACTERS];
    const before = (start > 0 ? '...' : '') + text.slice(start, offset);
    const after = text.slice(offset, end) + (end < text.length ? '...' : '');
    super('usage', printable(`${reason}, at character ${offset + 1} of the selector: ${before}>>>${after}`));
  }
}
