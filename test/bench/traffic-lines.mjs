// The lines of the section `traffic`. This module only makes text, so it can also feed a pipeline from memory:
//
//   const { census, next } = TRAFFIC.shuffled.open();
//   for (let index = 0; index < TRAFFIC.shuffled.series; index++) feed(census(index).line);
//   for (let sent = 0; sent < 1e6; sent++) feed(next().line);
import { seededRandom } from '../support/random.mjs';
import { logNormal } from './statistics.mjs';

const words = (text) => text.split(' ');
const product = (lefts, rights, join) => lefts.flatMap((left) => rights.map((right) => join(left, right)));
const numbered = (length, make) => Array.from({ length }, (_, index) => make(index));
const oneOf = (random, list) => list[Math.floor(random() * list.length)];

const AREAS = words('checkout catalog payments shipping accounts search billing inventory');
const RESOURCES = words(
  'orders carts items users invoices refunds coupons reviews prices stock parcels returns sessions tokens addresses ' +
    'wishlists vendors brands offers reports',
);
const ACTIONS = words('list search create update cancel export history summary status validate');
const ERRORS = words(
  'TIMED_OUT NOT_FOUND CARD_DECLINED RATE_LIMITED UNAUTHORIZED FORBIDDEN CONFLICT OUT_OF_STOCK BAD_REQUEST TOO_LARGE ' +
    'UNAVAILABLE EXPIRED CANCELLED INTERNAL BAD_GATEWAY LOCKED DUPLICATE UNSUPPORTED UNKNOWN',
);

/** The values of each tag: about 2,700 strings in all, which the series share. */
const TAGS = {
  env: words('production staging canary'),
  service: product(AREAS, words('api web worker gateway cron'), (area, role) => `${area}-${role}`),
  region: words('us-east-1 us-east-2 us-west-2 eu-west-1 eu-central-1 ap-south-1 ap-northeast-1 sa-east-1'),
  host: numbered(2000, (at) => `ip-10-${at % 23}-${(at * 7) % 199}-${(at * 13) % 251}.internal`),
  version: numbered(30, (at) => `2.${10 + (at % 6)}.${Math.floor(at / 6)}`),
  endpoint: product(
    words('v1 v2 v3'),
    product(RESOURCES, ACTIONS, (resource, action) => `${resource}/${action}`),
    (version, path) => `/api/${version}/${path}`,
  ),
  method: words('GET POST PUT PATCH DELETE'),
  status: words('200 201 204 301 304 400 401 403 404 429 500 503'),
};
const TAG_TEXTS = Object.entries(TAGS).map(([name, values]) => values.map((value) => `${name}:${value}`));

/** For each type of StatsD line: how its metrics' names end, and a value with the `amount` that it adds to the total. */
const TYPES = {
  c: {
    suffix: 'total',
    draw(random) {
      const value = random() < 0.7 ? 1 : Math.ceil(logNormal(random, 8, 1));
      return { value, amount: value };
    },
  },
  g: { suffix: 'active', draw: (random) => ({ value: Math.round(logNormal(random, 500, 1.5)), amount: 0 }) },
  ms: { suffix: 'time', draw: (random) => ({ value: Math.round(100 * logNormal(random, 20, 1)) / 100, amount: 1 }) },
};
const METRICS = product(
  AREAS,
  words('http.requests grpc.calls db.queries cache.lookups queue.messages'),
  (area, what) => `shop.${area}.${what}`,
);

/** `count` different series of the `metrics`, which get the `types` in turn. */
function taggedSeries(random, count, types, metrics = METRICS) {
  const names = metrics.map((metric, at) => `${metric}.${TYPES[types[at % types.length]].suffix}`);
  const byKey = new Map();
  while (byKey.size < count) {
    const at = byKey.size % names.length;
    const tags = TAG_TEXTS.map((texts) => oneOf(random, texts));
    const series = { name: names[at], type: types[at % types.length], tags, tagText: tags.join(',') };
    byKey.set(`${at} ${series.tagText}`, series);
  }
  return [...byKey.values()];
}

function taggedLine(random, { name, type }, tagText) {
  const { value, amount } = TYPES[type].draw(random);
  return { line: `${name}:${value}|${type}|#${tagText}`, amount };
}

/** A copy of `list` in an order of which each is equally likely. */
function shuffled(random, list) {
  const copy = list.slice();
  for (let last = copy.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [copy[last], copy[other]] = [copy[other], copy[last]];
  }
  return copy;
}

const HEX_BYTES = numbered(256, (byte) => byte.toString(16).padStart(2, '0'));
const hex = (word) =>
  HEX_BYTES[word >>> 24] + HEX_BYTES[(word >>> 16) & 255] + HEX_BYTES[(word >>> 8) & 255] + HEX_BYTES[word & 255];

/** Returns a function that gives 16 hex digits. Multiplying by an odd number gives no 32-bit result twice. */
function requestIds(random) {
  let issued = 0;
  return () => hex(random() * 2 ** 32) + hex(Math.imul(++issued, 0x9e3779b1));
}

/** Returns a function that gives ISO times, each three microseconds after the one before. */
function times() {
  let [second, prefix, microseconds] = [Date.UTC(2026, 0, 1) / 1000, '', 1e6];
  return () => {
    if ((microseconds += 3) >= 1e6) [prefix, microseconds] = [new Date(1000 * second++).toISOString().slice(0, 20), 0];
    return `${prefix}${String(microseconds).padStart(6, '0')}Z`;
  };
}

function tagged(types, tagTextOf = (random, series) => series.tagText) {
  return (random, count) => {
    const all = taggedSeries(random, count, types);
    const lineOf = (series) => taggedLine(random, series, tagTextOf(random, series));
    return { census: (index) => lineOf(all[index]), next: () => lineOf(oneOf(random, all)) };
  };
}

/** The census fills one metric. Only the lines after it have an amount, which the overflow series must show. */
function overflowing(random) {
  const requestId = requestIds(random);
  const all = taggedSeries(random, 10_000, ['c'], METRICS.slice(0, 1));
  const next = () => {
    const series = oneOf(random, all);
    return taggedLine(random, series, series.tags.with(4, `request:${requestId()}`).join(','));
  };
  return { census: () => ({ ...next(), amount: 0 }), next };
}

function jsonEvents(random, count) {
  const [time, requestId] = [times(), requestIds(random)];
  const errors = ['null', ...ERRORS.map((error) => `"${error}"`)];
  const census = (index) => {
    const [api, error] = [TAGS.endpoint[Math.floor(index / errors.length)], errors[index % errors.length]];
    const line =
      `{"time":"${time()}","level":"${error === 'null' ? 'info' : 'warn'}","service":"${oneOf(random, TAGS.service)}",` +
      `"api":"${api}","error":${error},"request_id":"${requestId()}","status":${oneOf(random, TAGS.status)},` +
      `"duration_ms":${TYPES.ms.draw(random).value}}`;
    return { line, amount: 1 };
  };
  return { census, next: () => census(Math.floor(random() * count)) };
}

/** Each of these makes an event invalid JSON, at or near a place inside it. */
const DAMAGES = [
  (line, at) => line.slice(0, at),
  (line, at) => `${line.slice(0, at)}"${line.slice(at)}`,
  (line, at) => `${line.slice(0, at)}\x1b${line.slice(at + 1)}`,
  (line, at) => line.slice(0, line.lastIndexOf('"', at)) + line.slice(line.lastIndexOf('"', at) + 1),
  // A brace stands where a comma should.
  (line, at) => `${line.slice(0, line.lastIndexOf(',', at))}{${line.slice(line.lastIndexOf(',', at) + 1)}`,
];

function brokenEvents(random) {
  const events = jsonEvents(random, 10_000);
  const next = () => {
    const { line } = events.next();
    // The time stays whole, so that no line repeats.
    const first = line.indexOf(',') + 1;
    return { line: oneOf(random, DAMAGES)(line, first + Math.floor(random() * (line.length - first))), amount: 1 };
  };
  return { next };
}

function traffic(title, series, source) {
  return { title, series, open: (count = series, seed = 1) => source(seededRandom(seed), count) };
}

/**
 * The loads by their short names. `open(series?, seed?)` gives two functions: `census(index)` makes a line that creates
 * the `index`-th series, and `next()` makes the next line of an endless stream, which picks its series uniformly.
 * Both return `{ line, amount }`. The amount is a counter's step, 1 for a timer's value or a broken line, and 0 for a
 * gauge. The load `overflow` needs a limit of its `series` for each metric.
 */
export const TRAFFIC = {
  counters: traffic('Tagged counters', 10_000, tagged(['c'])),
  mixed: traffic('With 20% gauges and 40% timers', 10_000, tagged(['c', 'ms', 'g', 'c', 'ms'])),
  shuffled: traffic(
    'Tags in a new order each time',
    10_000,
    tagged(['c'], (random, { tags }) => shuffled(random, tags).join(',')),
  ),
  many: traffic('Many series, all active', 300_000, tagged(['c'])),
  json: traffic('JSON events with six more keys', 10_000, jsonEvents),
  overflow: traffic('A tag that never repeats, past the limit', 100_000, overflowing),
  broken: traffic('Broken JSON that never repeats', 0, brokenEvents),
};

/** Tagged timers, as one of `TRAFFIC`. */
export const TIMERS = traffic('Tagged timers', 10_000, tagged(['ms']));
