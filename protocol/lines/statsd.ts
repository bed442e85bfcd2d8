import type { StatType } from '../model/shape.js';
import { isDecimal, parseDecimal } from '../model/decimal.js';
import { MIN_RATE } from '../model/limits.js';
import { type Culprit, Refusal } from '../model/refusal.js';
import { parseDatadogEvent, parseServiceCheck } from './datadog.js';
import { checkAfterTags, KEYED_FIELD, rangeOf, TIMESTAMP } from './fields.js';
import { hashMember } from './member-hash.js';
import type { StatsdLine, StatsdSample } from './statsd-line.js';
import { type StatsdSyntax, Tags } from './tags.js';

export type { StatsdLine, StatsdSample };

const TYPES = new Map<string, StatType>([
  ['c', 'counter'],
  ['m', 'counter'],
  ['g', 'gauge'],
  ['ms', 'observer'],
  ['h', 'observer'],
  ['d', 'observer'],
  ['s', 'set'],
]);
/** The start of `jobs:env:dev,shard:7|c`: a name, a lone colon, and then a comma with no `=` before it. */
const TAGS_AFTER_COLON = /^[^:=,[]*:(?!:)[^,=[]*,/;

/** The values that share one type and one rate, as they are written, and where each starts in the line. */
interface Group {
  values: string[];
  valuesAt: number;
  type?: string;
  typeAt?: number;
  rate?: string;
  rateAt?: number;
}

export function parseStatsd(line: string, syntax: StatsdSyntax): StatsdLine | Refusal {
  const isDatadog = syntax.dialect === 'dogstatsd';
  if (line.startsWith('_e{') || line.startsWith('_sc|')) {
    if (isDatadog) return (line[1] === 'e' ? parseDatadogEvent : parseServiceCheck)(line, syntax);
    return new Refusal('unsupported_type', 'DogStatsD events and service checks need --statsd.dialect=dogstatsd');
  }
  const firstColon = line.indexOf(':');
  const bar = firstColon < 0 ? -1 : line.indexOf('|', firstColon);
  if (bar < 0) return malformed('expected name:value|type, or a JSON object', firstColon < 0 ? undefined : 'end');

  const tags = new Tags(syntax);
  const fields = line.slice(bar + 1).split('|');
  const [head, values] = cutValues(line.slice(0, bar), fields[0], tags);
  const name = tags.takeFromName(head);
  if (name === '') return malformed('the name is missing', rangeOf('', 0));
  if (TAGS_AFTER_COLON.test(head) && !head.includes('=', head.lastIndexOf(','))) {
    return malformed('tags stand in the place of the value: expected name:value|type|#tags', {
      start: firstColon + 1,
      end: bar,
    });
  }

  const groups: Group[] = [{ values, valuesAt: head.length + 1 }];
  const hasNameTags = tags.labels.size > 0;
  let hasTagField = false;
  let hasTimestamp = false;
  let at = bar + 1;
  for (const field of fields) {
    const group = groups[groups.length - 1];
    const refusal = hasTagField && field[0] !== '#' ? checkAfterTags(field, at, syntax) : undefined;
    if (refusal) return refusal;
    if (group.type === undefined || field[0] === '@') {
      if (group.rate !== undefined)
        return malformed('a second @rate: are two lines glued together?', rangeOf(field, at));
      // A colon in a type or a rate starts the line's next sample.
      const colon = field.indexOf(':');
      const own = colon < 0 ? field : field.slice(0, colon);
      if (group.type === undefined) [group.type, group.typeAt] = [own.toLowerCase(), at];
      else [group.rate, group.rateAt] = [own.slice(1), at + 1];
      if (group.type !== '' && !TYPES.has(group.type)) {
        return new Refusal('unsupported_type', 'the type must be c, m, g, ms, h, d or s', rangeOf(own, at));
      }
      if (colon >= 0) groups.push({ values: [field.slice(colon + 1)], valuesAt: at + colon + 1 });
    } else if (field[0] === '#') {
      if (hasTagField) return malformed('a second #tags: are two lines glued together?', rangeOf(field, at));
      if (hasNameTags) return new Refusal('mixed_tags', 'tags stand both in the name and after |#', rangeOf(field, at));
      hasTagField = true;
      tags.takeFromField(field.slice(1));
    } else if (field.startsWith('c:')) {
      if (field.length > 2 && !isDatadog) tags.labels.set('container_id', field.slice(2));
    } else if (TIMESTAMP.test(field)) {
      hasTimestamp = true;
    } else if (field !== '' && !KEYED_FIELD.test(field)) {
      return malformed('an unknown field follows the type: are two lines glued together?', rangeOf(field, at));
    }
    at += field.length + 1;
  }
  if (hasTagField && groups.length > 1)
    return malformed('a line with |#tags may have only one type', rangeOf(groups[1].values[0], groups[1].valuesAt));

  const samples: StatsdSample[] = [];
  for (const group of groups) {
    const refusal = readGroup(group, isDatadog, samples);
    if (refusal) return refusal;
  }
  return { name, tags, samples, hasOneType: groups.length === 1, hasTimestamp };
}

/** Cuts what stands before the first `|` into the name, with its tags, and the values. Both may hold colons. */
function cutValues(text: string, typeField: string, tags: Tags): [head: string, values: string[]] {
  const [first, last] = [text.indexOf(':'), text.lastIndexOf(':')];
  const [head, rest] = [text.slice(0, first), text.slice(first + 1)];
  if (first === last) return [head, [rest]];
  const type = TYPES.get(typeField.split(':', 1)[0].toLowerCase());
  if (type === 'set') return [head, [rest]];
  const packed = rest.split(':');
  // In `req,peer=db:5432:1|c` the first number is a port. Only a timer's are taken as values after a tag.
  if (packed.every(isDecimal) && (type === 'observer' || !tags.endsInTags(head))) return [head, packed];
  return [text.slice(0, last), [text.slice(last + 1)]];
}

function readGroup(group: Group, isDatadog: boolean, samples: StatsdSample[]): Refusal | undefined {
  const type = TYPES.get(group.type ?? '');
  if (!type) return malformed('the type is missing', group.typeAt === undefined ? 'end' : rangeOf('', group.typeAt));
  let at = group.valuesAt;
  if (type === 'set') {
    if (group.values[0] === '') return new Refusal('bad_value', "a set's member must not be empty", rangeOf('', at));
    samples.push({ type, value: hashMember(group.values[0]), signed: false, inMilliseconds: false, rate: 1 });
    return undefined;
  }
  if (group.values.length > 1 && type !== 'observer' && !isDatadog) {
    return malformed(
      'only timers may hold several values, except with --statsd.dialect=dogstatsd',
      rangeOf(group.values.join(':'), at),
    );
  }
  let rate = group.rate === undefined || type === 'gauge' ? 1 : parseDecimal(group.rate);
  if (rate === 0) rate = 1;
  if (!(rate >= MIN_RATE && rate <= 1))
    return new Refusal('bad_rate', `the rate must be from ${MIN_RATE} to 1`, rangeOf(group.rate!, group.rateAt!));
  for (const text of group.values) {
    const value = parseDecimal(text);
    if (Number.isNaN(value))
      return new Refusal('bad_value', 'the value must be a finite decimal number', rangeOf(text, at));
    at += text.length + 1;
    const sign = text.trimStart()[0];
    const signed = !isDatadog && (sign === '+' || sign === '-');
    samples.push({ type, value, signed, inMilliseconds: group.type === 'ms', rate });
  }
  return undefined;
}

function malformed(message: string, culprit: Culprit | undefined): Refusal {
  return new Refusal('malformed', message, culprit);
}
