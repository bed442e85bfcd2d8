// Reads DogStatsD's service checks and events, each as the line of a metric.
import { Refusal } from '../model/refusal.js';
import type { StatType } from '../model/shape.js';
import { checkAfterTags, rangeOf } from './fields.js';
import type { StatsdLine } from './statsd-line.js';
import { type StatsdSyntax, Tags } from './tags.js';

const EVENTS_NAME = 'dogstatsd_events_total';
const EVENT_HEAD = /^_e\{(\d+),(\d+)\}:/;
const STATUS = /^[0-3]$/;

/** How much a character adds to a length. Clients count bytes, UTF-16 units or code points. */
const MEASURES: readonly ((char: string) => number)[] = [
  (char) => Buffer.byteLength(char),
  (char) => char.length,
  () => 1,
];

/** Reads `_sc|name|status|fields`. */
export function parseServiceCheck(line: string, syntax: StatsdSyntax): StatsdLine | Refusal {
  const [, name, status, ...fields] = line.split('|');
  if (!name || status === undefined) return new Refusal('malformed', 'expected _sc|name|status');
  const statusAt = `_sc|${name}|`.length;
  if (!STATUS.test(status))
    return new Refusal('bad_value', "a service check's status must be 0, 1, 2 or 3", rangeOf(status, statusAt));
  // The message comes last, and may hold anything.
  const messageAt = fields.findIndex((field) => field.startsWith('m:'));
  const before = messageAt < 0 ? fields : fields.slice(0, messageAt);
  return lineOf(`${name}.status`, 'gauge', Number(status), before, statusAt + status.length + 1, syntax);
}

/** Reads `_e{title's length,text's length}:title|text|fields`. */
export function parseDatadogEvent(line: string, syntax: StatsdSyntax): StatsdLine | Refusal {
  const head = EVENT_HEAD.exec(line);
  if (!head) return new Refusal('malformed', 'expected _e{length,length}:title|text');
  for (const measure of MEASURES) {
    const titleEnd = skip(line, head[0].length, Number(head[1]), measure);
    const textEnd = line[titleEnd] === '|' ? skip(line, titleEnd + 1, Number(head[2]), measure) : -1;
    if (textEnd !== line.length && line[textEnd] !== '|') continue;
    const fields = line.slice(textEnd + 1).split('|');
    const event = lineOf(EVENTS_NAME, 'counter', 1, fields, textEnd + 1, syntax);
    if (event instanceof Refusal) return event;
    event.tags.labels.set('alert_type', fields.find((field) => field.startsWith('t:'))?.slice(2) || 'info');
    return event;
  }
  return new Refusal(
    'malformed',
    "the event's title and text do not have the lengths that it gives",
    rangeOf(head[0], 0),
  );
}

/** Returns where a text of that length ends, or -1 if the line has none. */
function skip(line: string, at: number, length: number, measure: (char: string) => number): number {
  for (const char of line.slice(at)) {
    if (length <= 0) break;
    length -= measure(char);
    at += char.length;
  }
  return length === 0 ? at : -1;
}

/** `at` is where the first of `fields` starts in the line. */
function lineOf(
  name: string,
  type: StatType,
  value: number,
  fields: readonly string[],
  at: number,
  syntax: StatsdSyntax,
): StatsdLine | Refusal {
  const tags = new Tags(syntax);
  let followsTags = false;
  for (const field of fields) {
    const refusal = followsTags ? checkAfterTags(field, at, syntax) : undefined;
    if (refusal) return refusal;
    at += field.length + 1;
    if (field[0] !== '#') continue;
    tags.takeFromField(field.slice(1));
    followsTags = true;
  }
  const samples = [{ type, value, signed: false, inMilliseconds: false, rate: 1 }];
  return { name, tags, samples, hasOneType: true, hasTimestamp: fields.some((field) => field.startsWith('d:')) };
}
