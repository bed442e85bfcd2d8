import t from 'tap';
import { ONLY_BUILT_IN } from '../../../protocol/logs/built-in.ts';
import { parseFormatsFile } from '../../../protocol/logs/formats-file.ts';
import { decodeLogLine, LogReaders } from '../../../protocol/logs/reader.ts';
import { RequestNamer } from '../../../protocol/request/namer.ts';

const OWN = `formats:
  billing:
    parser: json
    method: req.method
    route: route
    path: [req.url, url, request]
    status: status
    error: err
    labels: {service: name}
    duration: {field: took, unit: ms}
  jobs: {parser: logfmt, api: job, error: err, duration: {field: took, unit: s}}
  text:
    parser:
      regex: |
        ^(?:\\S+Z \\S+ \\S+: )?(?P<method>[A-Z]+) (?P<path>\\S+) -> (?P<code>\\d+)$
    status: code
  dated: {parser: {regex: '^\\S+ INFO web: (?P<path>\\S+) (?P<status>\\d+)'}}
  slow: {parser: {regex: '^(?P<api>(a+)+)$'}}
`;
const readers = new LogReaders({ ...ONLY_BUILT_IN, own: parseFormatsFile(OWN, 'logs.yml', 'api') }, true);
const namer = new RequestNamer({ routes: [], minErrorStatus: 400 });

/** The API, error, labels and duration of a line, or `skipped`. */
function read(format, line, labels) {
  const bytes = Buffer.from(typeof line === 'object' && !Buffer.isBuffer(line) ? JSON.stringify(line) : line);
  const request = readers.get(format).read(decodeLogLine(bytes), labels);
  if (!request) return 'skipped';
  const { api, error } = namer.name(request);
  const pairs = [...new Map(request.labels)].map((label) => label.join('='));
  return [api, error, ...pairs, request.durationSeconds].filter((part) => part !== undefined).join(' ');
}

const check = (t, format, cases) => cases.forEach(([line, wanted]) => t.equal(read(format, line), wanted, wanted));
const access = (request, rest = '503 12 "-" "curl"') =>
  `2001:db8::1 - - [02/Jan/2026:10:00:00 +0000] "${request}" ${rest}`;
const LINE = access('GET /a/1?token=x HTTP/1.1');

t.test('combined', async (t) =>
  check(t, 'combined', [
    [`\ufeff${LINE} \r`, 'GET /a/:id 503'],
    [`shop:443 [::1], 10.0.0.1 - ann lee ${LINE.slice(LINE.indexOf('['))}`, 'GET /a/:id 503'],
    [access(String.raw`GET /a?q=\" 200 \\ HTTP/1.1`), 'GET /a 503'],
    [access('GET /a?q="x" HTTP/1.1'), 'GET /a 503'],
    [access('GET http://shop.example/a', '000'), 'GET /a ABORTED'],
    [access('GET /a HTTP/1.1', '- -'), 'GET /a NONE'],
    [access('GET /a HTTP/1.1', '"200" 612 "-"'), 'GET /a NONE'],
    [access('GET /a HTTP/1.1', '"500"'), 'GET /a 500'],
    [access('-', '408 -'), '(other) 408'],
    [access(String.raw`\x16\x03 \x01`, '400 0'), '(other) 400'],
    [Buffer.from(access('GET /a HTTP/1.1', '200 1 "-" "caf\xe9"'), 'latin1'), 'GET /a NONE'],
    [Buffer.from(access('GET /caf\xe9 HTTP/1.1'), 'latin1'), '(other) 503'],
    [{ date: 1, log: `${LINE}\n` }, 'GET /a/:id 503'],
    [{ host: 'a', message: `<14>Jan  2 10:00:00 a shop: ${LINE}` }, 'GET /a/:id 503 service=shop'],
    ['2026/01/02 10:00:00 [emerg] "server" directive is not allowed here', 'skipped'],
    [access('GET /a HTTP/1.1', '5031'), 'skipped'],
  ]),
);

t.test('a syslog header gives the service, unless the line or the sender does', async (t) => {
  const json = '{"url.path":"/a","http":{"response.status_code":200}}';
  for (const header of [
    '<190>Jan  2 10:00:00 web-1.example shop: ',
    '<190>Jan 12 10:00:00 shop[17]: ',
    'Jan  2 10:00:00 2001:db8::1 shop[17]: ',
    '2026-01-02T10:00:00.123+01:00 web shop: ',
    '<14>shop:',
    '<14>1 - - shop - - - \ufeff',
    String.raw`<14>1 2026-01-02T10:00:00Z web shop 17 ID [a b="x\] \"y"][c] `,
    '1 2026-01-02T10:00:00Z web shop - - - ',
  ])
    t.equal(read('ecs', header + json), 'OTHER /a NONE service=shop', header);
  for (const header of ['<14>', '<14>Jan  2 10:00:00 web ', '<14>1 - - - - - - ']) {
    t.same([read('ecs', header + json), read('combined', header + LINE)], ['OTHER /a NONE', 'GET /a/:id 503'], header);
  }
  const named = '<14>shop: {"url.path":"/a","error.type":"X","service.name":"pay"}';
  t.equal(read('ecs', named), 'OTHER /a X service=pay');
  t.equal(read('ecs', named, [['service', 'edge']]), 'OTHER /a X service=edge');
  t.equal(
    read('dated', '2026-01-02T10:00:00Z INFO web: /a 200'),
    'OTHER /a NONE',
    'a bare line that looks like syslog',
  );
});

t.test('the built-in JSON formats', async (t) => {
  check(t, 'ecs', [
    [{ url: { full: 'https://a.example/b?c' }, event: { outcome: 'failure', duration: 5e6 } }, 'OTHER /b ERROR 0.005'],
    [{ url: { path: '/b' }, error: { code: '7', type: 'IOException' } }, 'OTHER /b IOException'],
    [{ url: { path: '/b' }, message: 'started' }, 'skipped'],
  ]);
  const req = { method: 'GET', url: '/a' };
  check(t, 'ecs', [
    [{ req, http: { response: { status_code: 200 } } }, 'GET /a NONE'],
    [{ req, error: { type: 'TypeError' }, message: 'retrying' }, 'skipped'],
  ]);
  check(t, 'traefik', [
    [{ RequestMethod: 'GET', RequestPath: '/a', DownstreamStatus: 0 }, 'GET /a NONE'],
    [access('GET /a HTTP/1.1', '0 0'), 'GET /a NONE'],
    [access('GET /a HTTP/1.1', '499 0'), 'GET /a ABORTED'],
  ]);
  check(t, 'pino', [
    [{ req, err: { type: 'TypeError' }, msg: 'retrying' }, 'skipped'],
    [{ req, res: { statusCode: 500 }, err: { type: 'Error', code: 'EPIPE' }, name: 'a' }, 'GET /a EPIPE service=a'],
    [{ req, res: { statusCode: null }, responseTime: 20 }, 'GET /a ABORTED 0.02'],
    [{ req, res: { statusCode: null }, msg: 'request aborted' }, 'GET /a ABORTED'],
    [{ req, res: { statusCode: null }, msg: 'the query has returned' }, 'skipped'],
    [{ log: JSON.stringify({ req, res: { statusCode: 200 } }) }, 'GET /a NONE'],
    ['{"req":{"url":"/a"},"res":{"statusCode":2', 'skipped'],
  ]);
  const request = { method: 'GET', uri: '/a?b' };
  check(t, 'caddy', [
    [{ logger: 'http.log.access.log0', request, status: 502, duration: 0.5 }, 'GET /a 502 0.5'],
    [{ logger: 'http.log.access', request, status: 0, duration: '1.5ms' }, 'GET /a ABORTED 0.0015'],
    [{ logger: 'http.log.access', msg: 'NOP', request, status: 0 }, 'GET /a NONE'],
    [{ logger: 'http.log.error.log0', request, status: 502 }, 'skipped'],
  ]);
  const quiet = new LogReaders(ONLY_BUILT_IN, false).get('caddy');
  t.equal(quiet.read(JSON.stringify({ request, status: 200, duration: 1 })).durationSeconds, undefined);
});

t.test("the user's formats", async (t) => {
  check(t, 'billing', [
    [{ 'req.method': 'put', url: '/a', status: '404', err: 404, took: '250' }, 'PUT /a 404 0.25'],
    [{ url: '/a', status: 200, err: { message: 'x' }, took: -1 }, 'OTHER /a ERROR'],
    [{ url: '/a', status: 200, err: 0, name: { first: 'x' } }, 'OTHER /a NONE'],
    [{ route: '/a/:id?/b?token=1', status: 200 }, 'OTHER /a/:id?/b NONE'],
    [{ route: 'GET /a/{id}', status: 200 }, 'GET /a/{id} NONE'],
    [{ req: { method: 'HEAD' }, route: 'GET /a/{id}', status: 200 }, 'HEAD /a/{id} NONE'],
    ...['503.0', 'HTTP 503', 'HTTP/1.1 503 Busy'].map((status) => [{ url: '/a', status }, 'OTHER /a 503']),
    [{ url: '/a', status: 'Failed' }, 'OTHER /a ERROR'],
    [{ url: '/a', status: 'done', err: 'OK' }, 'OTHER /a NONE'],
    [{ request: '', status: 400 }, '(other) 400'],
    ['{"upstream":,"url":"/a","status":404,"took": }', 'OTHER /a 404'],
    ['{"url": "/a", "upstream": 0.001, 0.002 : -, "status": 502, "took": 250}', 'OTHER /a 502 0.25'],
    [
      String.raw`{"request":"GET /a HTTP/1.1","status":000,"took":-,"name":"\x22\xC3\xA9\x5C\\x22"}`,
      String.raw`GET /a ABORTED service="é\\x22`,
    ],
  ]);
  check(t, 'jobs', [
    ['INFO msg="a \\"job=x\\" b" job="Send mail" err=<nil> took=1m', 'Send mail NONE 60'],
    ['job=Pay err="card 4242 was declined"', 'Pay ERROR'],
    ['msg="job=Pay"', 'skipped'],
  ]);
  check(t, 'text', [
    ['GET /a -> 500', 'GET /a 500'],
    [{ message: 'GET /a -> 500' }, 'GET /a 500'],
    ['GET /a', 'skipped'],
  ]);
});

t.test('lines that would stall a backtracking matcher are read', async (t) => {
  const many = (piece) => piece.repeat(60_000 / piece.length);
  t.equal(read('slow', `${many('a')}!`), 'skipped');
  for (const line of [
    `{${many('"\\')}}`,
    `<1>1 - - - - - [${many('"a" ')}`,
    `<1>${many('a:')}`,
    `] "${many('" ')}`,
    many('a="'),
    `{"a"${many(':1, ')}x}`,
  ])
    t.same(
      ['ecs', 'combined', 'jobs'].map((format) => read(format, line)),
      ['skipped', 'skipped', 'skipped'],
    );
});

t.test('an error in the formats file names its line', async (t) => {
  for (const [format, message] of [
    ['a:\n    parser: xml', /:3: parser must be json, logfmt or/],
    ['a:\n    api: x', /:2: the format "a" needs a parser/],
    ['a:\n    parser: json\n    pth: x', /:4: pth is not a known setting/],
    ['a:\n    parser: json\n    api: x\n    api: y', /:5: "api" is already set on line 4/],
    ['a: {parser: json, path: x}', /:2: .* needs status or error/],
    ['pino: {parser: json, api: x}', /:2: .* is built in/],
    ["a:\n    parser: {regex: '(?P<api>a)(?=b)'}", /:3: regex is not valid/],
    ["a:\n    parser: {regex: '(?P<api>a)'}\n    error: b", /:4: the regex has no group "b"/],
    ['a:\n    parser: json\n    api: x\n    labels: {error: y}', /:5: the label "error" is reserved/],
    ['a:\n    parser: json\n    api: x\n    duration: {field: t, unit: days}', /:5: unit must be one of s, ms/],
  ])
    t.throws(() => parseFormatsFile(`formats:\n  ${format}\n`, 'logs.yml', 'api'), message);
});
