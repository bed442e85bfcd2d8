// Makes up log lines. A form is a function whose lines mostly have one key for the scanner, and differ in all else.
// Now and then a line strays from its form in one part, which shows whether the scanner notices that part.
const words = (text) => text.split(' ');

export const OWN_FORMATS = `formats:
  own:
    parser: json
    api: job
    route: a.route
    method: a.b.method
    path: [a.b.url, url, message]
    status: [status, a.b]
    error: [err.code, err]
    labels: {service: name, zone: tags.0, k: took}
    duration: {field: [took.ms, upstream], unit: ms}
  plain: {parser: logfmt, path: url, status: status}
`;

export const ROUTE_LISTS = [
  [],
  [],
  words('/users/:name /users/:name/repos/ /static/* /v1/17/:x* /a/b* / /é /orders/:'),
  words('/a//:x /:x/:y/:z /a-long-segment-of-more-than-sixteen-bytes/:x /users* /*'),
];

const SEGMENTS = [
  ...words('a b bc users repos static orders v1 17 :id : - . %20 a-long-segment-of-more-than-sixteen-bytes'),
  ...words('é a\\x22 a"b * 1. .1 1.2.3 -a 1e3 abcdefabcdefabc abcdefabcdefabcg nineteen-letters-12'),
  ...words('abcdefab-abcd-abcd-abcd-abcdefabcdeg abcdefab-abcd-abcdaabcd-abcdefabcdef 1234567890123456.x'),
  ...['', 'a b', 'x'.repeat(300), 'y'.repeat(1100)],
];
const IDS = [
  ...words('0 7 -3 1.50 -0.5 123456789012345 123456789012345.67 abcdefABCDEFabcd 0123456789abcdef0'),
  ...words('twenty-characters-12 the-digit-comes-late-in-this-segment-1 ABCDEFAB-abcd-abcd-abcd-abcdefabcdef'),
  '3f2b8c1e-9d4a-4e6f-8a7b-1c2d3e4f5a6b',
];
const ENDINGS = ['', '', '', '/', '?', '?q=1&r=/2', '#top', '/?a=b c', '?q=\\" 200 ', '?q="x"', '?é'];
const METHODS = ['GET', 'GET', 'POST', 'get', 'BREW', 'M-SEARCH', 'ABCDEFGHIJKLMNOP', 'ABCDEFGHIJKLMNOPQ', 'GET ', ''];
const ORIGINS = ['http://a.example', 'HTTPS://a:8/', 'a+b://c', 'http://', 'http:/', '//a', 'http://a?b', '*', ' '];
const STATUSES = words('200 200 200 204 301 404 404 499 500 503 000 0 - 99 5031 2x');
const QUOTED_STATUSES = words('"200" "503" "-" "" "500 500" "5031" "500"x');
const DURATIONS = words('0 1 12 0.25 1e3 1E-2 12345678 123456789 0.1234567890123456789 1e15 1e16 1e999 -1 -0');
const TIMES = ['Jan  2 10:00:00', 'Dec 31 23:59:59', '2026-01-02T10:00:00.123+01:00', '2026-01-02T10:00:00Z'];
const ODD_TIMES = ['Jan 2 10:00:00', 'Jan  2 10:00:00.5', 'Jan !2 10:00:00', 'jan  2 10:00:00', '2026-01-02T', '-', ''];
const TAGS = ['shop', 'shop', 'pay', 'docker/a@b', '-', 'a:b', 'é', 'x'.repeat(128), 'x'.repeat(129), '', 'a=b'];
const HOSTS = ['web-1.example', 'web_2', '10.0.0.1', '', '', '2001:db8::1', 'a/b', 'web:'];
const DATA = ['-', '-', '[a b="c"]', '[a][b c="]"]', '[a b="\\""]', '[a', '[a]x', '-x', '[a] "GET / H" 200 ]'];
const ODD_VALUES = [null, true, false, 0, 7, '', '-', ' ', 'Error', 'a b', 'é', [], ['/x'], [500], {}, { a: 1 }];
const NOISE = [
  'starting',
  '    at run (a.js:1:2)',
  '[INFO] "a"',
  '] "GET /a" x',
  '] "a\\',
  '{',
  '{}',
  '{"a":1} x',
  '1 a',
];

/** For each JSON format: its fields with the kind of their values, or with the values themselves. */
const FIELDS = {
  ecs: {
    'http.request.method': METHODS,
    'http.response.status_code': 'status',
    'url.path': 'path',
    'event.duration': 'duration',
    'service.name': TAGS,
    message: 'text',
    rare: { 'url.full': 'path', 'url.original': 'path', 'http.route': ['/r/:x', '/r?a=b'], 'error.type': ['E'] },
    more: {
      'error.code': ['7', 'X'],
      'event.outcome': ['failure', 'success'],
      'req.url': 'path',
      'req.method': METHODS,
    },
  },
  pino: {
    'req.method': METHODS,
    'req.url': 'path',
    'res.statusCode': 'status',
    responseTime: 'duration',
    msg: ['request completed', 'request aborted', 'request errored', 'request abortee', 'reading'],
    rare: { 'err.type': ['Error', 'TypeError'], 'err.code': ['EPIPE'], res: [0, 1], name: TAGS },
    more: { service: TAGS, 'service.name': TAGS, 'res.headers': 'text', 'err.message': 'text' },
  },
  caddy: {
    logger: ['http.log.access', 'http.log.access.log0', 'http.log.error'],
    msg: ['handled request', 'NOP', 'NOPE'],
    'request.method': METHODS,
    'request.uri': 'path',
    status: 'status',
    duration: 'duration',
  },
  traefik: {
    RequestMethod: METHODS,
    RequestPath: 'path',
    DownstreamStatus: 'status',
    Duration: 'duration',
    rare: { OriginStatus: 'status', ServiceName: TAGS, request: 'request', message: 'text' },
  },
  own: {
    url: 'request',
    status: 'status',
    'took.ms': 'duration',
    name: TAGS,
    rare: { job: ['Pay', 'Send mail'], 'a.route': ['/r'], 'a.b.url': 'path', 'a.b.method': METHODS, err: ['E', 'a b'] },
    more: { upstream: 'duration', message: 'path', tags: [['eu'], { 0: 'us' }], 'err.code': [1, 'C'], 'a.b': 'status' },
  },
};

/** Every odd part of a request line, each beside plain parts, so that one taken for another shows in the counts. */
export const EDGE_REQUESTS = [
  ...[...IDS, ...SEGMENTS].flatMap((segment) => [
    `GET /a/${segment}`,
    `GET /users/${segment}/repos`,
    `GET /${segment}/b`,
  ]),
  ...ENDINGS.flatMap((ending) => ['/a', '/static', '/statics', '/'].map((path) => `GET ${path}${ending}`)),
  ...METHODS.map((method) => `${method} /a`),
  ...ORIGINS.flatMap((origin) => [`GET ${origin}/a`, `${origin}/a`, `${origin}/a?b /c`]),
];

export const FORMAT_NAMES = ['combined', 'combined', 'combined', ...Object.keys(FIELDS), 'traefik', 'plain'];

/** Returns a function that makes a new form of the format. `fresh` gives a word that never comes again. */
export function logForms(choose, fresh) {
  const { below, chance, pick, some, shuffled } = choose;
  const lastBare = {};
  /** One of a list, in which the first few are the usual ones. */
  const usual = (list, first = 3) => (chance(0.92) ? list[below(Math.min(first, list.length))] : pick(list));
  const steady = (list, first) => {
    const own = chance(0.1) ? pick(list) : usual(list, first);
    return () => (chance(0.03) ? pick(list) : own);
  };

  function pathForm() {
    const segment = () =>
      chance(0.4) ? () => pick(chance(0.8) ? IDS : SEGMENTS) : chance(0.1) ? () => `s${fresh()}` : steady(SEGMENTS, 9);
    const [segments, origin] = [some(0, 3, segment), steady(['', ...ORIGINS], 1)];
    return () => `${origin()}/${segments.map((each) => each()).join('/')}${usual(ENDINGS, 7)}`;
  }

  function requestForm() {
    if (chance(0.08)) return steady(['', '-', '\\x16\\x03 \\x01', 'OPTIONS * HTTP/1.1', 'GET', '\\'], 6);
    const [method, path] = [steady(METHODS), pathForm()];
    return () => `${method()} ${path()}${usual([' HTTP/1.1', '', '\tHTTP/1.1', ' '], 2)}`.trimStart();
  }

  function combinedForm() {
    const [request, status] = [requestForm(), steady([...STATUSES, ...QUOTED_STATUSES], 12)];
    const client = () =>
      usual(['10.0.0.1 - -', '[::1], 10.0.0.2 - ann', 'Web 1 -', '1234-67890T - -', '1 - -', '<a>'], 2);
    const took = () => usual([` ${pick(DURATIONS)}ms`, '', ' ms', '1ms', ' 1s'], 1);
    const rest = () => usual([` 12 "-" "curl ${fresh()}"${took()}`, '', ' -', ' 1 "] "GET /b H" 500 "', '"'], 1);
    return () => `${client()} [02/Jan/2026:10:00:00 +0000] "${request()}" ${status()}${rest()}`;
  }

  function valueForm(kind, format) {
    if (chance(0.05)) return steady(ODD_VALUES, Infinity);
    if (Array.isArray(kind)) return steady(kind);
    if (kind === 'path') return pathForm();
    if (kind === 'request') return requestForm();
    if (kind === 'text') {
      const wrapped = chance(0.15) ? bareForm(format, true) : () => 'a {b}';
      return () => (chance(0.3) ? wrapped() : `took "${fresh()}"`);
    }
    const [isText, status] = [chance(0.3), steady(STATUSES, 10)];
    const spell = (text) => (isText || !/^-?(0|[1-9]\d*)([.eE][\d-]+)?$/.test(text) ? text : { literal: text });
    return () => spell(kind === 'status' ? status() : usual([pick(DURATIONS), '', '-', '1.5ms', ' 1', '01', '1.'], 1));
  }

  /** Spells a string, at times with escapes that it does not need. */
  function quoted(text) {
    const json = JSON.stringify(text);
    if (!chance(0.02)) return json;
    const escape = (letter) => `\\u00${letter.charCodeAt(0).toString(16)}`;
    return json.replace(pick([/[&{ ]/g, /(?<!\\)[aeq]/, /\//g]), (letter) => (letter === '/' ? '\\/' : escape(letter)));
  }

  /** Spells pairs of a key's parts and a value, and nests those that start alike. */
  function objectOf(pairs, blank) {
    const members = [];
    for (const [[key, ...rest], value] of pairs) {
      const nested = rest.length > 0 && chance(0.99) && members.find((member) => member.key === key && member.pairs);
      if (nested) nested.pairs.push([rest, value]);
      else members.push(rest.length > 0 ? { key, pairs: [[rest, value]] } : { key, value });
    }
    const spell = (value) => (typeof value === 'string' ? quoted(value) : (value?.literal ?? JSON.stringify(value)));
    const texts = members.map(
      ({ key, pairs, value }) =>
        `${chance(0.1) ? quoted(key) : `"${key}"`}:${blank}${pairs ? objectOf(pairs, blank) : spell(value)}`,
    );
    return `{${blank}${texts.join(`,${blank}`)}}`;
  }

  function jsonForm(format, isInner) {
    const { rare, more, ...common } = FIELDS[format];
    const fields = [
      ...Object.entries(common).filter(([, kind]) => chance(0.9) && !(isInner && kind === 'text')),
      ...Object.entries({ ...rare, ...more }).filter(([, kind]) => chance(0.15) && !(isInner && kind === 'text')),
    ].map(([name, kind]) => [
      name.replace(/\./g, () => (chance(0.7) ? '\0' : '.')).split('\0'),
      valueForm(kind, format),
    ]);
    const blank = usual(['', ' ', '\t\r'], 1);
    return () => {
      const pairs = fields.filter(() => chance(0.98)).map(([keys, value]) => [keys, value()]);
      if (fields.length > 0 && chance(0.03)) pairs.push([pick(fields)[0].slice(0, 1 + below(3)), pick(ODD_VALUES)]);
      pairs.push([['time'], fresh()], [[pick(['req', 'http', 'x']), 'headers'], { url: ['/b', { status: 1 }] }]);
      return objectOf(shuffled(pairs), blank);
    };
  }

  function bareForm(format, isInner) {
    if (chance(0.08)) return () => pick(NOISE);
    if (format === 'plain') return () => `url=/a/${pick(IDS)} status=${pick(STATUSES)}`;
    if (chance(0.04)) format = pick(['combined', 'ecs']);
    return format === 'combined' || (format === 'traefik' && chance(0.5)) ? combinedForm() : jsonForm(format, isInner);
  }

  function withHeader(form) {
    const priority = steady(['<190>', '<1>', '', '', '<1234>', '<>', '<14> '], 4);
    const [time, host, tag] = [steady([...TIMES, ...ODD_TIMES], 4), steady(HOSTS, 4), steady(TAGS)];
    const process = () => usual(['', `[${below(99)}]`, '[]', '[a]', '[1'], 2);
    const [isNew, colon, data] = [chance(0.3), steady([': ', ':', ':  ', ' ', ':\u00a0'], 1), steady(DATA, 4)];
    const older = () => [time(), host(), tag() + process() + colon()].filter(Boolean).join(' ');
    const newer = () =>
      `1 ${usual([TIMES[2], '-', 'x'], 2)} ${host() || '-'} ${tag()} ${below(99)} - ${data()} ${usual(['', '\ufeff', ' '])}`;
    const isBare = chance(0.1);
    return () => priority() + (isBare ? '' : isNew ? newer() : older()) + form();
  }

  function withEnvelope(form) {
    const key = steady(['log', 'message', 'line'], 2);
    const padded = () =>
      usual(['', ' ', '\t', '\u00a0'], 1) + form() + usual(['\n', '', '\r\n', '\n\n', ' ', '\0', 'é'], 3);
    const others = [
      [['date'], 1],
      [['message'], 'a'],
      [['log'], 1],
      [['x] '], ' 200 '],
      [['url'], null],
    ];
    return () => objectOf(shuffled([[[key()], padded()], usual(others, 1)]), '');
  }

  return (format) => {
    // Several wrappings of one bare form share their keys.
    let form = lastBare[format] && chance(0.4) ? lastBare[format] : (lastBare[format] = bareForm(format));
    for (const [share, wrap] of [
      [0.35, withHeader],
      [0.2, withEnvelope],
      [0.08, withHeader],
      [0.02, withEnvelope],
    ])
      if (chance(share)) form = wrap(form);
    return form;
  };
}
