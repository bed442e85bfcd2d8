// Fast stays fast: once a load is warm, hardly any of its lines goes through the plain parser.
import t from 'tap';
import { parseMapping } from '../../../../protocol/mapping/parser.ts';
import { DEFAULT_REQUEST_RULES } from '../../../../protocol/request/request.ts';
import { LogInput } from '../../../../workers/ingest/log-input.ts';
import { LOGS } from '../../../bench/log-lines.mjs';
import { TRAFFIC } from '../../../bench/traffic-lines.mjs';
import { measuredWorker } from '../../../support/measured-worker.mjs';
import { NEEDS_SCANNER } from '../../../support/scanner.mjs';
import { choices } from '../../../support/twin/choices.mjs';
import { LINE_OPTIONS } from '../../../support/worker.mjs';

const HARDLY_ANY = 0.005;
const isFast = (t, share, what) => t.ok(share <= HARDLY_ANY, `${what}: ${(100 * share).toFixed(1)}% parsed`);
const test = (name, body) => t.test(name, NEEDS_SCANNER, body);

test('the loads of the benchmark', async (t) => {
  const series = 400;
  for (const [name, load] of Object.entries(TRAFFIC)) {
    const worker = measuredWorker({ limits: { maxSeriesPerMetric: series } });
    const { census, next } = load.open(series);
    if (census) worker.parsedShare(series, (i) => census(i).line);
    worker.parsedShare(5 * series, () => next().line);
    isFast(
      t,
      worker.parsedShare(2000, () => next().line),
      name,
    );
  }
});

const { config: mapping } = parseMapping(
  `mappings:
- {match: app.*.*, name: 'app_\${2}', labels: {zone: $1}, scale: 0.5, observer_type: histogram}
- {match: noise.*, name: noise, action: drop}`,
  'mapping.yml',
);
const { shuffled } = choices(1);
const SERIES = 50;

/** Each gets the number of a series, and a number that never repeats. The series `taken` is a counter already. */
const UNTIDY = {
  timestamps: (id, n) => `m:1|c|#id:${id}|T${1_700_000_000 + n}`,
  'sample rates': (id, n) => `m:${n}|ms|@0.${1 + (n % 999)}|#id:${id}`,
  'packed values': (id, n) => `m:${n}:2.5:${n / 7}|d|#id:${id}`,
  'CRLF and padding': (id, n) => ` m${id}:${n}|c\r`,
  'shuffled InfluxDB tags': (id) => `m,${shuffled([`id=${id}`, 'a=1', 'b=2', 'c=3', 'd=4'])}:1|c`,
  'Librato tags': (id, n) => `m#id=${id},a=1:${n}|g`,
  'SignalFx tags': (id, n) => `m[id=${id},a=1]:${n}|c`,
  'bare tags': (id, n) => `m:1|c|#canary,id:${id},run${n}`,
  'a repeated tag': (id) => `m:1|c|#env:a,id:${id},env:b`,
  'container ids': (id, n) => `m:1|c|#a:1|c:${id}|e:${n}`,
  'text that is not ASCII': (id) => `größe:1|c|#ort:köln${id}`,
  'relative gauges': (id, n) => `m${id}:-${n}|g`,
  'type conflicts': (id, n) => `taken:${n}|g|#id:${n}`,
  'type conflicts without tags': (id, n) => `taken:${n}|ms`,
  'counters that are negative at times': (id, n) => `m:${n % 3 === 0 ? -1 : 1}|c|#id:${id}`,
  'gauges at the limit': (id, n) => `m:1|g|#id:${n}`,
  'timers at the limit': (id, n) => `m:1|ms|#id:${n}`,
  'events at the limit': (id, n) => `{"api":"/users/${n}","error":${n % 2 ? 'null' : '"X"'}}`,
  'mapped names': (id, n) => `app.zone${id}.time:${n}|ms`,
  'mapped names at the limit': (id, n) => `app.zone${id % 5}.hits:1|c|#id:${n}`,
  'dropped names': (id, n) => `noise.n${id}:1|c|#id:${n}`,
  sets: (id, n) => `users:${n}|s`,
  'sets with tags in the name': (id, n) => `users,id=${id}:jörg:${n}|s`,
  'ports in tags': (id, n) => `m,peer=db${id}:5432:${n}|c`,
  'brackets in tags at the limit': (id, n) => `m,route=/[id]/${n}:1|c`,
  'DogStatsD events': (id, n) => `_e{1,1}:a|${n}`,
  'events with spaces and nested keys': (id, n) => `{ "api": "A${id}", "error": null, "user": { "ids": [${n}] } }`,
  'events with escapes': (id, n) => `{"api":"\\/a\\/${id}","error":"X","message":"said \\"${n}\\""}`,
  'events with labels and counts': (id, n) => `{"api":"A","error":404,"count":${n},"labels":{"id":${id},"ok":true}}`,
};

test('untidy traffic', async (t) => {
  const worker = measuredWorker({ mapping, limits: { maxSeriesPerMetric: SERIES } });
  for (const [name, form] of Object.entries(UNTIDY)) {
    await worker.startAnew();
    let sent = 0;
    const next = () => form(sent % SERIES, sent++);
    worker.send('taken:1|c');
    worker.parsedShare(10 * SERIES, next);
    isFast(t, worker.parsedShare(10 * SERIES, next), name);
  }
});

test("Datadog's dialect, and Graphite's tags", async (t) => {
  const lines = { ...LINE_OPTIONS, dialect: 'dogstatsd', tagStyles: { ...LINE_OPTIONS.tagStyles, graphite: true } };
  const worker = measuredWorker({ lines, limits: { maxSeriesPerMetric: SERIES } });
  for (const form of [
    (id, n) => `a:-${n}|g|#canary,id=${id},dd.internal.entity_id:${n}|c:ci-${n},in-7|e:it-false,cn-web`,
    (id, n) => `b:1:${n}|c|#id:${id}`,
    (id, n) => `c:1|c|#canary,id=${n}`,
    (id, n) => `d;id=${id};zone=a:${n}|ms`,
  ]) {
    let sent = 0;
    const next = () => form(sent % SERIES, sent++);
    worker.parsedShare(10 * SERIES, next);
    isFast(t, worker.parsedShare(10 * SERIES, next), form(1, 2));
  }
});

test('events with more keys in requests', async (t) => {
  const worker = measuredWorker();
  const { next } = TRAFFIC.json.open(SERIES);
  const body = (events) => Array.from({ length: events }, () => next().line).join('\n');
  worker.batch(body(2000));
  isFast(t, worker.parsedShare(1, () => body(2000), worker.batch) / 2000, 'a large request');
});

test('many names without tags, each once in every flush', async (t) => {
  const [worker, names] = [measuredWorker(), 10_000];
  const flush = () => worker.parsedShare(names, (i) => `servers.host${i}.load:1|c`);
  for (let round = 0; round < 9; round++) flush();
  isFast(t, flush(), 'the tenth flush');
});

test('lines whose series was removed', async (t) => {
  const worker = measuredWorker({ limits: { maxSeriesPerMetric: SERIES } });
  const load = (prefix) => worker.parsedShare(10 * SERIES, (i) => `m:1|c|#id:${prefix}${i % SERIES}`);
  load('old');
  await worker.removeAll();
  load('old');
  isFast(t, load('old'), 'made anew');
  await worker.removeAll();
  load('new');
  load('old');
  isFast(t, load('old'), 'after others have filled the metric');
});

const access = (target, rest = '200 1') => `10.0.0.1 - - [02/Jan/2026:10:00:00 +0000] "GET ${target} HTTP/1.1" ${rest}`;
const pino = (n, more) => JSON.stringify({ time: n, req: { method: 'GET', url: `/a/${n}` }, ...more });

/** Each is a format, and a line for a number that never repeats. */
const UNTIDY_LOGS = {
  'RFC 5424': ['combined', (n) => `<14>1 2026-01-02T10:00:00Z web${n} shop ${n} - [a b="${n}"] ${access(`/a/${n}`)}`],
  "a syslog daemon's file": ['combined', (n) => `2026-01-02T10:00:00Z web shop[${n}]: ${access(`/a/${n}`)}\r`],
  'named routes': ['combined', (n) => access(`/users/u${n}`)],
  scanners: ['combined', (n) => access(`/x${n}.php`, '404 1')],
  'empty requests': ['combined', (n) => `10.0.0.${n} - - [-] "" 400 0`],
  'lines that are no request': ['combined', (n) => `[notice] started ${n}`],
  'a shipped line': ['pino', (n) => JSON.stringify({ log: `${pino(n, { res: { statusCode: 200 } })}\n` })],
  'lines logged during a request': ['pino', (n) => pino(n, { msg: `read "${n}"` })],
  errors: ['pino', (n) => pino(n, { res: { statusCode: 500 }, err: { type: 'E', message: `${n}` }, responseTime: n })],
  ECS: ['ecs', (n) => `{"message":"\\"${n}\\"","url":{"full":"http://a/${n}"},"http.response.status_code":"200"}`],
  Caddy: ['caddy', (n) => `{"request":{"uri":"/a?b\\u0026${n}"},"status":200,"duration":0.000${n}}`],
  "Traefik's text": ['traefik', (n) => access(`/a/${n}`, `200 1 "-" "-" ${n} "web@file" "http://a" ${n}ms`)],
  'paths past the limit of APIs': ['combined', (n) => access(`/blog/p${n}`)],
};

test('logs', async (t) => {
  const requestRules = { ...DEFAULT_REQUEST_RULES, routes: ['/users/:name'], hasDurations: true };
  const worker = measuredWorker({ logRules: { requestRules } });
  const shareOf = (format, count, lineOf) =>
    worker.parsedShare(count, lineOf, (lines) => worker.send(lines, new LogInput(format)));
  for (const name of ['syslog', 'shipped', 'pino']) {
    const next = LOGS[name].open();
    const lines = Array.from({ length: 300 }, () => next().line);
    for (let round = 0; round < 4; round++) shareOf(LOGS[name].format, lines.length, (i) => lines[i]);
    isFast(
      t,
      shareOf(LOGS[name].format, lines.length, (i) => lines[i]),
      name,
    );
  }
  for (const [name, [format, form]] of Object.entries(UNTIDY_LOGS)) {
    let sent = 0;
    const next = () => form(sent++);
    shareOf(format, name.includes('limit') ? 1300 : 300, next);
    isFast(t, shareOf(format, 300, next), name);
  }
});
