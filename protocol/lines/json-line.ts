import { MAX_JSON_DEPTH } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';
import { withSmallDetails } from './event-details.js';
import { type JsonEvent, readEvent } from './json-event.js';
import { isMetric, type JsonMetric, readMetric } from './json-metric.js';
import { isObject } from './json-values.js';

/** Reads a line that starts with `{`. */
export function parseJsonLine(line: string, keepsMessages = false): JsonEvent | JsonMetric | Refusal {
  if (nestsTooDeep(line) && nestsTooDeep((line = withSmallDetails(line))))
    return new Refusal('too_large', `JSON may be nested ${MAX_JSON_DEPTH} deep at most`, 'syntax');
  let value: unknown;
  // A stack trace would be most of the cost of a broken line.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    value = JSON.parse(line);
  } catch {
    return new Refusal('malformed', 'not valid JSON', 'syntax');
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
  if (!isObject(value)) return new Refusal('malformed', 'an event must be a JSON object');
  return value.api === undefined && isMetric(value) ? readMetric(value) : readEvent(value, keepsMessages);
}

function nestsTooDeep(json: string): boolean {
  let depth = 0;
  let inText = false;
  for (let i = 0; i < json.length; i++) {
    const char = json[i];
    if (inText) {
      if (char === '\\') i++;
      else if (char === '"') inText = false;
    } else if (char === '"') inText = true;
    else if (char === '}' || char === ']') depth--;
    else if ((char === '{' || char === '[') && ++depth > MAX_JSON_DEPTH) return true;
  }
  return false;
}
