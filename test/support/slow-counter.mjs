// The rules for lines, written for plainness alone, to check the real parsers and the scanner against.
import { isUtf8 } from 'node:buffer';

const NUMBER = /^[ \t]*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?[ \t]*$/i;
const TYPES = { c: 'counter', m: 'counter', g: 'gauge', ms: 'timer', h: 'timer', d: 'timer', s: 'set' };
const REFUSED = Symbol('refused');
const refuse = () => {
  throw REFUSED;
};
const numberOf = (text) => (NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text) : refuse());
const escapeName = (name) =>
  [...name.replace(/-+/g, '-').replace(/^\d/, '_$&')].map((char) => (/^\w$/.test(char) ? char : '_')).join('');

function addTags(labels, list, separator) {
  for (const tag of list.split(',')) {
    const [name, ...rest] = (separator === ':' ? tag.replace(/^#/, '') : tag).split(separator);
    if (name && rest.join(separator)) labels.set(escapeName(name), rest.join(separator));
  }
}

/** Returns the name without its tags, their list, and whether that runs to the end of the text. */
function cutName(text) {
  const [, before, mark, rest] = /^([^#,[\]]*)(.?)(.*)$/s.exec(text);
  if (mark === '#' || mark === ',') return [before, rest, true];
  const closes = [...rest.matchAll(/]/g)].map(({ index }) => index);
  const close = closes.find((at, i) => rest.slice(0, at).split('[').length === i + 1) ?? closes.at(-1);
  if (mark !== '[' || close === undefined) return [text, '', false];
  const [inside, after] = [rest.slice(0, close), rest.slice(close + 1)];
  if (/(^|,)[^,=]+=[^,]/.test(inside)) return [before + after, inside, false];
  const [name, ...tags] = cutName(after);
  return [`${before}[${inside}]${name}`, ...tags];
}

function readStatsd(line) {
  if (/^(_e\{|_sc\|)/.test(line)) refuse();
  const [, start, middle, tail] = /^([^:]*):([^|]*)\|(.*)$/s.exec(line) ?? refuse();
  const firstType = TYPES[tail.split(/[|:]/)[0].toLowerCase()];
  const parts = firstType === 'set' ? [middle] : middle.split(':');
  const isPacked = parts.every((part) => NUMBER.test(part)) && (firstType === 'timer' || !cutName(start)[2]);
  const values = parts.splice(isPacked ? 0 : -1);
  const head = [start, ...parts].join(':');
  if (/^[^:=,[]*:(?!:)[^,=[]*,(.*,)?[^,=]*$/s.test(head)) refuse();
  const [name, nameTags] = cutName(head);
  const labels = new Map();
  addTags(labels, nameTags, '=');

  const groups = [{ values }];
  const hadTags = labels.size > 0;
  let tagFields = 0;
  for (const field of tail.split('|')) {
    const group = groups.at(-1);
    const [own, ...next] = field.split(':');
    if (tagFields > 0 && /,.*[:=]/s.test(field)) refuse();
    if (group.type === undefined || field.startsWith('@')) {
      if (group.rate !== undefined) refuse();
      if (group.type === undefined) group.type = own.toLowerCase();
      else group.rate = own.slice(1);
      if (next.length > 0) groups.push({ values: [next.join(':')] });
    } else if (field.startsWith('#')) addTags(labels, field.slice(1), ':', tagFields++);
    else if (/^c:./s.test(field)) labels.set('container_id', field.slice(2));
    else if (!/^($|T\d+$|[a-zA-Z_][\w.-]*:)/.test(field)) refuse();
  }
  if (name === '' || tagFields > 1 || (tagFields === 1 && (hadTags || groups.length > 1))) refuse();

  const samples = groups.flatMap(({ values, type: letters, rate: rateText = '1' }) => {
    const type = Object.hasOwn(TYPES, letters) ? TYPES[letters] : refuse();
    if (type === 'set') return { type, member: values[0] || refuse() };
    const rate = (type === 'gauge' ? 1 : numberOf(rateText)) || 1;
    if (rate < 1e-6 || rate > 1 || (values.length > 1 && type !== 'timer')) refuse();
    return values.map((text) => ({
      type,
      rate,
      value: numberOf(text) / (letters === 'ms' ? 1000 : 1),
      signed: /^\s*[+-]/.test(text),
    }));
  });
  return { name: escapeName(name), labels, samples };
}

function readEvent(line) {
  let object;
  try {
    object = JSON.parse(line);
  } catch {
    refuse();
  }
  const event = Object.fromEntries(Object.entries(object).map(([key, value]) => [key.toLowerCase(), value]));
  const textOf = (value) => (typeof value === 'string' || Number.isFinite(value) ? String(value) : refuse());
  const labels = new Map();
  if (typeof (event.labels ?? {}) !== 'object' || Array.isArray(event.labels)) refuse();
  for (const [name, value] of Object.entries(event.labels ?? {})) {
    if (value === null || value === '' || name === '') continue;
    if (['api', 'error'].includes(escapeName(name))) refuse();
    labels.set(escapeName(name), typeof value === 'boolean' ? String(value) : textOf(value));
  }
  labels.set('api', textOf(event.api).trim() || refuse());
  labels.set('error', (event.error === null ? '' : textOf(event.error).trim()) || 'NONE');
  if ([...labels.values()].some((value) => !value.isWellFormed())) refuse();
  return {
    name: 'api_events_total',
    labels,
    samples: [{ type: 'counter', rate: 1, value: numberOf(textOf(event.count ?? 1)) }],
  };
}

/** Counts short lines with no mapping and no limits. */
export class SlowCounter {
  /** As `shown` gives them, but with fractions in a timer's count. */
  samples = {};
  refused = 0;
  #members = new Map();
  #types = new Map([['api_events_total', 'counter']]);

  add(bytes) {
    for (const latin1 of bytes.toString('latin1').split('\n')) {
      const line = Buffer.from(latin1.replace(/^([ \t\r\0]|\xef\xbb\xbf)+|[ \t\r\0]+$/g, ''), 'latin1');
      try {
        if (line.length > 0) this.#count(isUtf8(line) ? line.toString() : refuse());
      } catch (error) {
        if (error !== REFUSED) throw error;
        this.refused++;
      }
    }
  }

  #count(line) {
    const { name, labels, samples } = line.startsWith('{') ? readEvent(line) : readStatsd(line);
    const [{ type }] = samples;
    const reserved = type === 'timer' ? /^(__|meterd_overflow$|quantile$)/ : /^(__|meterd_overflow$)/;
    if (name.startsWith('meterd_') || [...labels.keys()].some((label) => reserved.test(label))) refuse();
    if (samples.some((sample) => sample.type !== (this.#types.get(name) ?? type))) refuse();
    const stem = name.replace(/_(sum|count)$/, '');
    if (stem !== name && this.#types.get(stem) === 'timer') refuse();
    if (type === 'timer' && ['_sum', '_count'].some((suffix) => this.#types.has(name + suffix))) refuse();

    const pairs = [...labels].sort(([a], [b]) => (a < b ? -1 : 1));
    const escaped = pairs.map(
      ([label, value]) => `${label}="${value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n')}"`,
    );
    const braces = escaped.length > 0 ? `{${escaped}}` : '';
    const next = new Map();
    const add = (key, step) =>
      next.set(key, (next.get(key) ?? (Object.hasOwn(this.samples, key) ? this.samples[key] : 0)) + step);
    for (const { value, rate, signed, member } of samples) {
      if (type === 'set') {
        const members = this.#members.get(name + braces) ?? new Set();
        this.#members.set(name + braces, members.add(member));
        next.set(name + braces, members.size);
      }
      if (type === 'counter') add(name + braces, value >= 0 && value / rate <= 2 ** 48 ? value / rate : refuse());
      if (type === 'gauge' && !signed) next.set(name + braces, 0);
      if (type === 'gauge') add(name + braces, value);
      if (type === 'timer') add(`${name}_sum${braces}`, value * (1 / rate));
      if (type === 'timer') add(`${name}_count${braces}`, 1 / rate);
      if (![...next.values()].every(Number.isFinite)) refuse();
    }
    this.#types.set(name, type);
    Object.assign(this.samples, Object.fromEntries(next));
  }
}
