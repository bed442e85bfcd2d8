import { parseJsonLine } from '../../../protocol/lines/json-line.js';
import { decodeLine } from '../../../protocol/lines/line-text.js';
import { parseStatsd } from '../../../protocol/lines/statsd.js';
import type { StatsdSyntax } from '../../../protocol/lines/tags.js';
import { type Reason, Refusal } from '../../../protocol/model/refusal.js';
import type { Unexplained } from '../sinks/sink.js';
import { Verdict } from './layout.js';

const REASONS_OF_VERDICTS: readonly (readonly [Verdict, Reason])[] = [
  [Verdict.Malformed, 'malformed'],
  [Verdict.BadValue, 'bad_value'],
  [Verdict.BadRate, 'bad_rate'],
  [Verdict.BadEncoding, 'bad_encoding'],
  [Verdict.MissingField, 'missing_field'],
  [Verdict.UnsupportedType, 'unsupported_type'],
];

/** Returns a list that has a refusal at each verdict that is one. Their messages are the parser's. */
export function refusalsByVerdict(syntax: StatsdSyntax): Unexplained[] {
  const refusals: Unexplained[] = [];
  for (const [verdict, reason] of REASONS_OF_VERDICTS) {
    refusals[verdict] = {
      reason,
      explain(line) {
        const text = decodeLine(line);
        const parsed =
          text instanceof Refusal ? text : text[0] === '{' ? parseJsonLine(text) : parseStatsd(text, syntax);
        return parsed instanceof Refusal ? parsed : new Refusal(reason, 'the scanner refused what the parser takes');
      },
    };
  }
  return refusals;
}
