import type { StatType } from '../model/shape.js';
import { isDecimal, parseDecimal } from '../model/decimal.js';
import { MIN_RATE } from '../model/limits.js';
import { Refusal } from '../model/refusal.js';
import { Tags, type TagStyles } from './tags.js';

export interface StatsdSample {
  readonly type: StatType;
  readonly value: number;
  /** Written with `+` or `-`, which makes a gauge's value a change. */
  readonly signed: boolean;
  readonly inMilliseconds: boolean;
  readonly rate: number;
}

export interface StatsdLine {
  /** The name as it was written, without its tags. */
  readonly name: string;
  readonly tags: Tags;
  readonly samples: StatsdSample[];
  /** Where the first value starts in the line. */
  readonly valueAt: number;
  /** Whether the line ends after the fields of its first value, or of its packed values. */
  readonly hasOneType: boolean;
  readonly hasTimestamp: boolean;
}

const TYPES = new Map<string, StatType>([
  ['c', 'counter'],
  ['m', 'counter'],
  ['g', 'gauge'],
  ['ms', 'observer'],
  ['h', 'observer'],
  ['d', 'observer'],
]);
const TIMESTAMP = /^T\d+$/;
const KEYED_FIELD = /^[a-zA-Z_][\w.-]*:/;

/** The values that share one type and one rate, as they are written. */
interface Group {
  values: string[];
  type?: string;
  rate?: string;
}

export function parseStatsd(line: string, styles: TagStyles): StatsdLine | Refusal {
  if (line.startsWith('_e{') || line.startsWith('_sc|')) {
    return new Refusal('unsupported_type', 'DogStatsD events and service checks are not counted');
  }
  const firstColon = line.indexOf(':');
  const bar = firstColon < 0 ? -1 : line.indexOf('|', firstColon);
  if (bar < 0) return malformed('expected name:value|type, or a JSON object');

  let valueAt = line.lastIndexOf(':', bar) + 1;
  let values = [line.slice(valueAt, bar)];
  if (valueAt > firstColon + 1) {
    const packed = line.slice(firstColon + 1, bar).split(':');
    if (packed.every(isDecimal)) [values, valueAt] = [packed, firstColon + 1];
  }
  const tags = new Tags(styles);
  const name = tags.takeFromName(line.slice(0, valueAt - 1));
  if (name === '') return malformed('the name is missing');

  const groups: Group[] = [{ values }];
  const hasNameTags = tags.labels.size > 0;
  let hasTagField = false;
  let hasTimestamp = false;
  for (const field of line.slice(bar + 1).split('|')) {
    const group = groups[groups.length - 1];
    if (group.type === undefined || field[0] === '@') {
      if (group.rate !== undefined) return malformed('a second @rate: are two lines glued together?');
      // A colon in a type or a rate starts the line's next sample.
      const colon = field.indexOf(':');
      const own = colon < 0 ? field : field.slice(0, colon);
      if (group.type === undefined) group.type = own.toLowerCase();
      else group.rate = own.slice(1);
      if (colon >= 0) groups.push({ values: [field.slice(colon + 1)] });
    } else if (field[0] === '#') {
      if (hasTagField) return malformed('a second #tags: are two lines glued together?');
      if (hasNameTags) return new Refusal('mixed_tags', 'tags stand both in the name and after |#');
      hasTagField = true;
      tags.takeFromField(field.slice(1));
    } else if (field.startsWith('c:')) {
      if (field.length > 2) tags.labels.set('container_id', field.slice(2));
    } else if (TIMESTAMP.test(field)) {
      hasTimestamp = true;
    } else if (field !== '' && !KEYED_FIELD.test(field)) {
      return malformed('an unknown field follows the type: are two lines glued together?');
    }
  }
  if (hasTagField && groups.length > 1) return malformed('a line with |#tags may have only one type');

  const samples: StatsdSample[] = [];
  for (const group of groups) {
    const refusal = readGroup(group, samples);
    if (refusal) return refusal;
  }
  return { name, tags, samples, valueAt, hasOneType: groups.length === 1, hasTimestamp };
}

function readGroup(group: Group, samples: StatsdSample[]): Refusal | undefined {
  if (!group.type) return malformed('the type is missing');
  const type = TYPES.get(group.type);
  if (!type) return new Refusal('unsupported_type', 'the type must be c, m, g, ms, h or d; sets are not counted');
  if (group.values.length > 1 && type !== 'observer') return malformed('only timers may hold several values');
  let rate = group.rate === undefined || type === 'gauge' ? 1 : parseDecimal(group.rate);
  if (rate === 0) rate = 1;
  if (!(rate >= MIN_RATE && rate <= 1)) return new Refusal('bad_rate', `the rate must be from ${MIN_RATE} to 1`);
  for (const text of group.values) {
    const value = parseDecimal(text);
    if (Number.isNaN(value)) return new Refusal('bad_value', 'the value must be a finite decimal number');
    const sign = text.trimStart()[0];
    samples.push({ type, value, signed: sign === '+' || sign === '-', inMilliseconds: group.type === 'ms', rate });
  }
  return undefined;
}

function malformed(message: string): Refusal {
  return new Refusal('malformed', message);
}
