import t from 'tap';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../../support/worker.mjs';

const meter = (labels) => `api_events_total{${labels}}`;
const tags = (count) => Array.from({ length: count }, (_, i) => `k${i}:v`).join();

/** Lines, and what they give. */
const COUNTED = [
  ['web.cache-hit:2|c\nweb_cache--hit:3|C\nweb cache/hit:5|m', { web_cache_hit: 10 }],
  ['2fa.sent:1|c\nnaïve😀:1|c', { _2fa_sent: 1, na_ve_: 1 }],
  ['q:1|c|#b:2,a:1\nq,a=1,b=2:1|c\nq#b=2,a=1:1|c\nq[a=1,b=2]:1|c', { 'q{a="1",b="2"}': 4 }],
  ['q.[a=1]end:1|c', { 'q_end{a="1"}': 1 }],
  ['q:1|c|#bare,empty:,:nameless,a.b:x,a-b:y', { 'q{a_b="y"}': 1 }],
  ['q:1|c|#path:C:\\"x"', { 'q{path="C:\\\\\\"x\\""}': 1 }],
  ['r:2|c|@0.25\ns:2|c|#a:1|@0.5\nu:2|c|@0', { r: 8, 's{a="1"}': 4, u: 2 }],
  ['v:.5|c\nv:2.|c\nv:+1e1|c\nv: 01 |c\nzero:0|c', { v: 13.5, zero: 0 }],
  ['many:1|c:1|c|@0.5:4|c', { many: 7 }],
  ['box:1|c|c:f00|T1700000000|card:high||', { 'box{container_id="f00"}': 1 }],
  ['\ufeff\t pad:1|c \r\n\0\npad:1|c\0\0', { pad: 2 }],
  ['Mail::Job.ok:1|c\nrun,job=Mail::Job:1|c', { Mail__Job_ok: 1, 'run{job="Mail::Job"}': 1 }],
  ['level:5|g\nlevel:-7|g|@0.1\nlevel:+0.5|g', { level: -1.5 }],
  ['took:250:750|ms|@0.5\nsize:3|h\nsize:4|D', { took_sum: 2, took_count: 4, size_sum: 7, size_count: 2 }],
  [`wide:1|c|#${tags(64)}`, 1],
  [`n:1|c|#k:${'x'.repeat(4094)}`, 1],
  ['{"API":" Pay ","Error":404,"COUNT":"2.5","at":1}', { [meter('api="Pay",error="404"')]: 2.5 }],
  [
    '{"api":"Pay","error":null}\napi_events_total:2|c|#api:Pay,error:NONE\n{"api":"Pay","error":" "}',
    { [meter('api="Pay",error="NONE"')]: 4 },
  ],
  [
    '{"api":"Pay","error":"a\\nb","count":0,"labels":{"a.b":false,"n":null,"e":""}}',
    { [meter('a_b="false",api="Pay",error="a\\nb"')]: 0 },
  ],
  [
    '{"count":null,"error":404.0,"api":"Pay"}\n  \n{"api":"Pay","error":"404","count":2.5e1}',
    { [meter('api="Pay",error="404"')]: 26 },
  ],
  ['q:1|c|#a:\u00fc\nq:2|c|#a:u\u0308', { 'q{a="\u00fc"}': 1, 'q{a="u\u0308"}': 2 }],
  [`{"api":"Pay","error":"X","deep":${'['.repeat(31)}${']'.repeat(31)}}`, 1],
];

const REFUSED = {
  malformed: [
    'word',
    'n:1',
    ':1|c',
    'n:1|',
    ',a=b:1|c',
    'n:80:1|c',
    'n:1|c|#a:b:4|ms',
    'n:1|c|@0.5|@0.5',
    'n:1|c|#a:1|#b:2',
    '{"api":',
    "{'api':1}",
    '```json',
    '// a comment',
    '{"api":"A","error":"X"},',
    '{"api":"A","error":"X","count":NaN}',
  ],
  bad_value: [
    'n:|c',
    'n:NaN|c',
    'n:0x1|c',
    'n:1,5|c',
    'n:1e999|g',
    'n:3e14|c',
    'n:1e9|c|@0.000001',
    'n:1|c:x|c',
    'n:1e308|h|@0.1',
    '{"api":"A","error":"X","count":true}',
    '{"api":"A","error":"X","count":"n/a"}',
    '{"api":"A","error":"X","count":"1,250"}',
    '{"api":[],"error":"X"}',
  ],
  bad_rate: ['n:1|c|@1.01', 'n:1|c|@-1', 'n:1|ms|@1e-7', 'n:1|c|@'],
  bad_encoding: [Buffer.from('n:1|c|#city:K\xf6ln', 'latin1'), '{"api":"\\udc00","error":"X"}'],
  negative_counter: ['n:-0.1|c', '{"api":"A","error":"X","count":-1}'],
  missing_field: ['{"api":"A"}', '{"error":"X"}', '{"api":" ","error":"X"}'],
  unsupported_type: ['n:15|r|1700000000', 'n:1|kv', '_e{1,1}:a|b', '_sc|up|0'],
  mixed_tags: ['n#a=1:1|c|#b:2'],
  reserved_name: ['meterd.series:1|g', 'process_open_fds:1|g'],
  reserved_label: [
    'n:1|c|#__a:1',
    'n:1|c|#meterd.overflow:1',
    'n:1|ms|#quantile:1',
    '{"api":"A","error":"X","labels":{"error":"Y"}}',
  ],
  conflict: ['n:1|c:1|g', 'api_events_total:1|g'],
  too_large: [
    `n:1|c|#${tags(65)}`,
    `n:1|c|#k:${'é'.repeat(2048)}`,
    `n:1|c|x:${'y'.repeat(65_536)}`,
    `{"api":"A","error":"X","deep":${'['.repeat(32)}${']'.repeat(32)}}`,
  ],
};

function setUp(limits) {
  const memory = makeMemory(limits);
  return [makeWorker(memory), makeCoordinator(memory)];
}
const unlimited = setUp();

async function count(lines, limits) {
  const [worker, coordinator] = limits ? setUp(limits) : unlimited;
  worker.send(lines);
  worker.context.rejects.flush();
  await coordinator.sweep();
  const series = shown(coordinator);
  await removeAll(coordinator);
  return { series, reasons: worker.rejects.splice(0).map(({ reason }) => reason) };
}

t.test('lines that count', async (t) => {
  for (const [lines, expected] of COUNTED) {
    const { series, reasons } = await count(lines);
    const found = typeof expected === 'number' ? Object.keys(series).length : series;
    t.strictSame([found, reasons], [expected, []], JSON.stringify(lines.slice(0, 60)));
  }
});

t.test('a bad line is refused whole, for its reason, and costs its neighbours nothing', async (t) => {
  for (const [reason, lines] of Object.entries(REFUSED)) {
    for (const line of lines) {
      const found = await count(Buffer.concat(['ok:1|c\n', line, '\nok:1|c'].map((part) => Buffer.from(part))));
      t.strictSame(found, { series: { ok: 2 }, reasons: [reason] }, JSON.stringify(String(line).slice(0, 60)));
    }
  }
});

t.test('of two metrics that cannot both be shown, the first stays', async (t) => {
  t.strictSame(await count('a:1|c\na:1|g\nb:1|h\nb_sum:1|c\nb_bucket:1|c\nc_count:1|g\nc:1|h'), {
    series: { a: 1, b_sum: 1, b_count: 1, b_bucket: 1, c_count: 1 },
    reasons: ['conflict', 'conflict', 'conflict'],
  });
});

t.test('no change makes a value infinite', async (t) => {
  t.strictSame(await count('g:1e308|g\ng:+1e308|g\ng:-1|g:+1e308|g\nh:1e308|h\nh:1e308|h'), {
    series: { g: 1e308, h_sum: 1e308, h_count: 1 },
    reasons: ['bad_value', 'bad_value', 'bad_value'],
  });
});

t.test('a refused line claims no name', async (t) => {
  t.strictSame(await count('n:1e308|h|@0.1\nn:1|c:1|g\nn:+1e308|g:+1e308|g\nn:1|c'), {
    series: { n: 1 },
    reasons: ['bad_value', 'conflict', 'bad_value'],
  });
});

t.test('past a limit, sums and error ratios stay true', async (t) => {
  const events = ['{"api":"A","error":"X"}', '{"api":"B","error":"X","count":2}', '{"api":"B","error":null,"count":3}'];
  const others = [
    'n:1|c|#u:1',
    'n:2|c|#u:2',
    'n:3|c|#u:3',
    'n:4|c|#u:1',
    'g:1|g|#u:1',
    'g:1|g|#u:2',
    't:1|h|#u:1',
    't:2|h|#u:2',
    'new:1|c',
  ];
  t.strictSame(await count([...events, ...others].join('\n'), { maxSeries: 4, maxSeriesPerMetric: 1 }), {
    series: {
      [meter('api="A",error="X"')]: 1,
      [meter('error="OVERFLOW",meterd_overflow="true"')]: 2,
      [meter('error="NONE",meterd_overflow="true"')]: 3,
      'n{u="1"}': 5,
      'n{meterd_overflow="true"}': 5,
      'g{u="1"}': 1,
      't_sum{u="1"}': 1,
      't_count{u="1"}': 1,
      't_sum{meterd_overflow="true"}': 2,
      't_count{meterd_overflow="true"}': 1,
    },
    reasons: ['series_limit', 'series_limit'],
  });
});

t.test('the memory limit acts as a series limit', async (t) => {
  const lines = Array.from({ length: 1000 }, (_, i) => `n:1|c|#u:${i}${'x'.repeat(3000)}`);
  const { series, reasons } = await count(lines.join('\n'), { maxSeries: 10_000, maxMemoryBytes: 1 << 20 });
  const own = Object.keys(series).length - 1;
  t.ok(own > 250 && own < 350, `${own} series of 3 KB fit in 1 MiB`);
  t.strictSame([series['n{meterd_overflow="true"}'], reasons], [1000 - own, []]);
});
