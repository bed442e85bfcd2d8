// The lines of the section `logs`. This module only makes text.
import { seededRandom } from '../support/random.mjs';
import { logNormal, zipf } from './statistics.mjs';

const words = (text) => text.split(' ');
const RESOURCES = words(
  'orders carts items users invoices refunds coupons reviews prices stock parcels returns sessions tokens addresses ' +
    'wishlists vendors brands offers reports',
);
/** `N` stands for a number, `U` for a UUID and `H` for a hash. */
const SHAPES = words(
  'GET: POST: GET:/search GET:/N PUT:/N DELETE:/N GET:/N/history GET:/U POST:/U/cancel GET:/N/files/H',
);
const ROUTES = ['v1', 'v2'].flatMap((version) =>
  SHAPES.flatMap((shape) => RESOURCES.map((resource) => shape.replace(':', ` /api/${version}/${resource}`).split(' '))),
);
const FAILURES = [304, 304, 400, 401, 403, 404, 404, 429, 499, 500, 502, 503];
const AGENTS = [
  (n) =>
    `Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${n}.0.0.0 Safari/537.36`,
  (n) =>
    `Mozilla/5.0 (iPhone; CPU iPhone OS 17_${n % 7} like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1`,
  (n) => `Mozilla/5.0 (X11; Linux x86_64; rv:${n}.0) Gecko/20100101 Firefox/${n}.0`,
  (n) => `Shop/4.${n} (Android 14; Pixel ${n % 9}) okhttp/4.12.0`,
];
/** This share of the requests is a scanner's, for a path that never comes again. */
const SCANNED = 0.02;

/** Returns a function that gives requests. With `hasSlugs`, every path has a word that is no id and never comes again. */
function requests(hasSlugs) {
  const random = seededRandom(1);
  const below = (limit) => Math.floor(random() * limit);
  const hex = (digits) =>
    below(16 ** digits)
      .toString(16)
      .padStart(digits, '0');
  const word = () => below(36 ** 9).toString(36);
  const IDS = { N: () => below(1e7), U: () => [8, 4, 4, 4, 12].map(hex).join('-'), H: () => hex(12) + hex(12) };
  const rank = zipf(random, ROUTES.length);
  let issued = 0;
  return () => {
    const [method, route] = ROUTES[rank()];
    const isScan = random() < SCANNED;
    const path = isScan ? `/wp-content/${word()}.php` : route.replace(/[NUH]/g, (kind) => IDS[kind]());
    const query = random() < 0.4 ? `?page=${below(40)}&q=${word()}` : '';
    const clock = new Date(Date.UTC(2026, 0, 2) + issued++).toISOString();
    return {
      method,
      url: path + (hasSlugs ? `/about-${word()}` : '') + query,
      status: isScan ? 404 : random() < 0.9 ? 200 : FAILURES[below(FAILURES.length)],
      client: random() < 0.8 ? `10.${below(256)}.${below(256)}.${below(256)}` : `2001:db8:${hex(4)}::${hex(4)}`,
      agent: AGENTS[below(AGENTS.length)](100 + below(40)),
      referrer: random() < 0.8 ? `https://shop.example/${RESOURCES[below(RESOURCES.length)]}/${below(1e5)}` : '-',
      bytes: Math.ceil(logNormal(random, 2000, 1.5)),
      ms: Math.ceil(logNormal(random, 20, 1)),
      id: issued,
      clock,
    };
  };
}

const combined = ({ client, clock, method, url, status, bytes, referrer, agent }) =>
  `${client} - - [02/Jan/2026:${clock.slice(11, 19)} +0000] "${method} ${url} HTTP/1.1" ${status} ${bytes} "${referrer}" "${agent}"`;

const syslog = (request) =>
  `<190>Jan  2 ${request.clock.slice(11, 19)} web-${request.id % 8} shop: ${combined(request)}`;

const pino = ({ client, clock, method, url, status, bytes, referrer, agent, ms, id }) =>
  `{"level":30,"time":${Date.parse(clock)},"pid":4711,"hostname":"web-${id % 8}","req":{"id":${id},"method":"${method}",` +
  `"url":"${url}","headers":{"host":"shop.example","user-agent":"${agent}","accept":"*/*","referer":"${referrer}"},` +
  `"remoteAddress":"${client}","remotePort":${1024 + (id % 60_000)}},"res":{"statusCode":${status},` +
  `"headers":{"content-type":"application/json","content-length":"${bytes}"}},"responseTime":${ms},"msg":"request completed"}`;

const shipped = (request) => JSON.stringify({ date: Date.parse(request.clock) / 1000, log: combined(request) });

const logfmt = ({ client, clock, method, url, status, agent, ms }) =>
  `time=${clock} level=info client=${client} method=${method} path="${url}" status=${status} took=${ms}ms agent="${agent}"`;

/** The file of `--logs.config` that the loads need. */
export const FORMATS_FILE = String.raw`formats:
  pairs: {parser: logfmt, method: method, path: path, status: status}
  pattern: {parser: {regex: '"(?P<method>[A-Z]+) (?P<path>\S+) [^"]*" (?P<status>\d+)'}}
`;

function load(format, spell, { hasSlugs = false, flags = [] } = {}) {
  const open = () => {
    const next = requests(hasSlugs);
    return () => ({ line: spell(next()), amount: 1 });
  };
  return { format, flags, open };
}

/** The loads by their short names. `open()` gives a function that makes the next line of an endless stream. */
export const LOGS = {
  combined: load('combined', combined),
  syslog: load('combined', syslog),
  routes: load('combined', combined, {
    flags: RESOURCES.flatMap((name) => words('v1 v2').map((version) => `--events.route=/api/${version}/${name}/:id`)),
  }),
  slugs: load('combined', combined, { hasSlugs: true }),
  shipped: load('combined', shipped),
  pino: load('pino', pino),
  durations: load('pino', pino, { flags: ['--events.durations'] }),
  logfmt: load('pairs', logfmt),
  regex: load('pattern', combined),
};
