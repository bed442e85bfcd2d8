import t from 'tap';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { clientSamples, total } from '../support/exposition.mjs';
import { scratch } from '../support/scratch.mjs';

const MAPPING = `
mappings:
  - match: '^glob\\.'
    match_type: regex
    name: glob_by_regex
  - match: glob.*.sent
    name: glob_\${1}_total
    help: "Mails that left.\\nOr so \\\\ we hope."
    labels: &site { site: 2.10, live: yes }
  - { match: glob.mail.*, name: glob_mail_other, labels: { <<: *site, what: $1, none: $2 } }
  - match: '(?i)REGEX\\.(?P<verb>[[:lower:]]+)\\.(\\d+)'
    match_type: regex
    name: regex_replies
    labels: { verb: $verb, code: $2, was: $0 }
  - { match: split.*, match_metric_type: gauge, name: split_open }
  - { match: split.*, match_metric_type: timer, name: split_seconds, timer_type: histogram, buckets: [1] }
  - { match: split.*, name: split_total }
  - { match: label.forced, name: label_forced, labels: { zone: rule, gone: '' } }
  - { match: label.honoured, name: label_honoured, labels: { zone: rule }, honor_labels: true }
  - { match: scale.*, name: scale_$1, scale: 0.5 }
  - match: bounds
    name: bounds
    observer_type: histogram
    histogram_options: { buckets: [0.00002, 0.50, 3000000, .inf] }
  - match: chosen
    name: chosen
    summary_options: { quantiles: [{ quantile: 0.25 }, { quantile: 1 }] }
  - { match: '^(debug|api_events)', match_type: regex, action: drop, name: dropped }
`.replaceAll('\n', '\r\n');

const daemon = await startDaemon(t, ['--statsd.mapping-config=m.yml'], { files: { 'm.yml': MAPPING } });
let sent = 0;

/** Sends lines in one datagram, and returns the samples that are new and the reasons of the refusals. */
async function send(...lines) {
  const before = await daemon.scrape();
  await daemon.udp(lines.join('\n'));
  const after = await daemon.afterLines((sent += lines.length));
  const added = Object.entries(clientSamples(after)).filter(([key]) => !(key in before));
  const refused = Object.keys(after)
    .filter((key) => key.startsWith('meterd_lines_rejected_total'))
    .flatMap((key) => Array(after[key] - (before[key] ?? 0)).fill(key.split('"')[1]));
  return {
    series: Object.fromEntries(added.filter(([key]) => !key.includes('quantile='))),
    quantiles: Object.fromEntries(added.filter(([key]) => key.includes('quantile='))),
    refused: refused.sort(),
  };
}

async function check(t, lines, series, refused = []) {
  const result = await send(...lines);
  t.same({ series: result.series, refused: result.refused }, { series, refused });
  return result.quantiles;
}

function checkQuantiles(t, found, exact) {
  t.same(Object.keys(found).sort(), Object.keys(exact).sort());
  for (const key in exact) t.ok(Math.abs(found[key] / exact[key] - 1) <= 0.01, `${key} is ${found[key]}`);
}

t.test('the first glob wins, and any glob before a regular expression', async (t) => {
  await check(t, ['glob.mail.sent:2|c', 'glob.mail.lost:3|c', 'glob.mail:4|c', 'unmapped.as-is:5|c'], {
    'glob_mail_total{live="yes",site="2.10"}': 2,
    'glob_mail_other{live="yes",site="2.10",what="lost"}': 3,
    glob_by_regex: 4,
    unmapped_as_is: 5,
  });
  t.match((await daemon.get('/metrics')).text, '# HELP glob_mail_total Mails that left.\\nOr so \\\\ we hope.\n');
  t.equal(total(await daemon.scrape(), 'meterd_mapping_rules'), 13);
});

t.test('a regular expression matches anywhere in the name', (t) =>
  check(t, ['eu.regex.get.404.x:1|c'], { 'regex_replies{code="404",verb="get",was="regex.get.404"}': 1 }),
);

t.test('one name is split by type', (t) =>
  check(t, ['split.db:4|g', 'split.db:1500|ms', 'split.db:2|c'], {
    split_open: 4,
    split_total: 2,
    'split_seconds_bucket{le="1"}': 0,
    'split_seconds_bucket{le="+Inf"}': 1,
    split_seconds_sum: 1.5,
    split_seconds_count: 1,
  }),
);

t.test("a rule's label beats a tag unless it honours tags", (t) =>
  check(t, ['label.forced:1|c|#zone:tag,gone:1,kept:1', 'label.honoured:2|c|#zone:tag', 'label.honoured:3|c'], {
    'label_forced{kept="1",zone="rule"}': 1,
    'label_honoured{zone="tag"}': 2,
    'label_honoured{zone="rule"}': 3,
  }),
);

t.test('scale applies to every type, for a new line and a known one', (t) =>
  check(t, ['scale.c:3|c', 'scale.c:5|c', 'scale.g:8|g', 'scale.g:-2|g', 'scale.t:500|ms', 'scale.t:1500|ms'], {
    scale_c: 4,
    scale_g: 3,
    scale_t_sum: 1,
    scale_t_count: 2,
  }),
);

t.test('a bucket holds its bound, which is spelled as Go spells it', (t) =>
  check(t, ['bounds:0.5|h', 'bounds:0.75|h|@0.5', 'bounds:4000000|d'], {
    'bounds_bucket{le="2e-05"}': 0,
    'bounds_bucket{le="0.5"}': 1,
    'bounds_bucket{le="3e+06"}': 3,
    'bounds_bucket{le="+Inf"}': 4,
    bounds_sum: 4_000_002,
    bounds_count: 4,
  }),
);

t.test('a summary has the chosen quantiles', async (t) => {
  const quantiles = await check(t, ['chosen:2:2:2:2:80|h'], { chosen_sum: 88, chosen_count: 5 });
  checkQuantiles(t, quantiles, { 'chosen{quantile="0.25"}': 2, 'chosen{quantile="1"}': 80 });
});

t.test('a dropped line is not a refused one, and JSON events are never dropped', async (t) => {
  await check(t, ['debug.a:1|c', 'debug.a:1|c', 'debug.b:1|ms', '{"api":"Fetch","error":"LATE"}'], {
    'api_events_total{api="Fetch",error="LATE"}': 1,
  });
  t.equal(total(await daemon.scrape(), 'meterd_lines_dropped_total'), 3);
});

t.test('a gauge is set, or changed by a signed value, whatever its rate', (t) =>
  check(t, ['level:7|g', 'level:20|G|@0.5', 'level:+4|g|@0.1', 'level:-0.25|g', 'debt:-6|g', 'empty:0|g'], {
    level: 23.75,
    debt: -6,
    empty: 0,
  }),
);

t.test('only ms is turned into seconds, and timers pack values', async (t) => {
  const quantiles = await check(t, ['boot:750:750|MS', 'rows,class=A::B: 30|h'], {
    boot_sum: 1.5,
    boot_count: 2,
    'rows_sum{class="A::B"}': 30,
    'rows_count{class="A::B"}': 1,
  });
  const exact = [0.5, 0.9, 0.99].flatMap((quantile) => [
    [`boot{quantile="${quantile}"}`, 0.75],
    [`rows{class="A::B",quantile="${quantile}"}`, 30],
  ]);
  checkQuantiles(t, quantiles, Object.fromEntries(exact));
});

t.test('a sampled timer weighs exactly, and its count is rounded down', (t) =>
  check(t, [...Array(3).fill('sampled:2|h|@0.4'), 'drift:-7:0:3|d'], {
    sampled_sum: 15,
    sampled_count: 7,
    drift_sum: -4,
    drift_count: 3,
  }),
);

t.test('of two metrics that collide, the first stays', (t) =>
  check(
    t,
    ['load:1|h', 'load:1|g', 'load.sum:1|c', 'bounds_bucket:1|c', 'save_sum:1|g', 'save:1|ms'],
    { load_sum: 1, load_count: 1, save_sum: 1 },
    Array(4).fill('conflict'),
  ),
);

t.test('nothing becomes NaN or infinite, and a timer keeps its own labels', (t) =>
  check(
    t,
    ['peak:-1.5e308|g', 'peak:-1.5e308|g', 'peak:nan|g', 'lag:2:Inf|ms', 'lag:1|ms|#quantile:1', 'rank:1|g|#le:1'],
    { peak: -1.5e308, 'rank{le="1"}': 1 },
    ['bad_value', 'bad_value', 'bad_value', 'reserved_label'],
  ),
);

t.test('defaults reach lines that no rule matches, and may unorder the globs', async (t) => {
  const mapping = `defaults: {glob_disable_ordering: true, observer_type: histogram, histogram_options: {buckets: [2]}}
mappings: [{match: '*.b', name: loose}, {match: a.*, name: exact}]`;
  const other = await startDaemon(t, ['--statsd.mapping-config=m.yml'], { files: { 'm.yml': mapping } });
  await other.post('a.b:1|c\nplain:1|h');
  t.same(await other.series(), {
    exact: 1,
    'plain_bucket{le="2"}': 1,
    'plain_bucket{le="+Inf"}': 1,
    plain_sum: 1,
    plain_count: 1,
  });
});

t.test('--check-config names the line of an error or a warning', async (t) => {
  const cwd = scratch({ 'bad.yml': 'mappings:\n- name: a\n  match: a b', 'typo.yml': 'defaults:\n  tll: 1m' });
  const checked = (file) => meterd(['--check-config', `--statsd.mapping-config=${file}`], { cwd });
  t.match(await checked('bad.yml'), { status: 2, stderr: /bad.yml:3: .*not a glob/ });
  t.match(await checked('typo.yml'), { status: 0, stderr: /typo.yml:2: unknown key/ });
});
