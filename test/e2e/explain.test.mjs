import { readFileSync } from 'node:fs';
import t from 'tap';
import { meterd } from '../support/daemon.mjs';
import { scratch } from '../support/scratch.mjs';

const MAPPING = `mappings:
- {match: '^disk', match_type: regex, name: disks}
- {match: disk.*, name: disk_bytes, scale: 1024, labels: {device: $1, site: main, spare: ''}, honor_labels: true}
- {match: '*.sda', name: first_disk}
- {match: noise.*, name: noise, action: drop}
- {match: own.*, name: meterd_$1}
`;
const cwd = scratch({ 'm.yml': MAPPING, 'bad.yml': 'mappings:\n- match: a', 'typo.yml': 'maping:' });
const explain = (args, options) => meterd(['explain', ...args], { cwd, ...options });
const mapped = (...lines) => explain(['--statsd.mapping-config', 'm.yml', ...lines]);

t.test("the manual's example gives the manual's output", async (t) => {
  const manual = readFileSync(new URL('../../docs/mapping.md', import.meta.url), 'utf8');
  const [, mapping] = /```yaml\n(.*?)```/s.exec(manual);
  const [, flag, line, stdout] = /```console\n\$ meterd explain (\S+) '(.*?)'\n(.*?)```/s.exec(manual);
  t.same(await explain([flag, line], { cwd: scratch({ 'mapping.yml': mapping }) }), { status: 0, stdout, stderr: '' });
});

t.test('it shows the winner, the losers and what was ignored', async (t) => {
  const { status, stdout } = await mapped('disk.sda:-2|g|#site:lab|T1700000000', 'noise.a:1|c', 'x.y:1|c|@0.5:9|c');
  t.equal(status, 0);
  t.equal(
    stdout,
    `disk.sda:-2|g|#site:lab|T1700000000
  rule     m.yml:3, glob disk.*
  lost     m.yml:2, regex ^disk: globs go before regular expressions
  lost     m.yml:4, glob *.sda: it stands later in the file
  series   disk_bytes{device="sda",site="lab"}
  type     gauge
  value    changes by -2048 (scaled by 1024)
  ignored  the rule's label site="main": honor_labels lets the tag win
  ignored  the rule's label spare: its value is empty
  ignored  the timestamp: a line counts when it arrives

noise.a:1|c
  rule     m.yml:5, glob noise.*
  dropped  the rule's action is drop

x.y:1|c|@0.5:9|c
  rule     none matches the counter x.y
  series   x_y
  type     counter
  value    adds 2 (sampled at 0.5)
  value    adds 9
`,
  );
});

t.test('a refusal has its reason, and the rule if that is the cause', async (t) => {
  const { status, stdout } = await mapped('own.up:1|g', 'users:7|kv', '{"api":"Fetch"}', 'fine:1|c');
  t.equal(status, 1);
  t.match(stdout, /m.yml:6, glob own.\*\n {2}refused {2}reserved_name: /);
  t.match(stdout, /refused {2}unsupported_type: .*refused {2}missing_field: .*series {3}fine/s);
});

t.test('settings come from variables, the config file and files of flags', async (t) => {
  const files = { 'c.yml': 'events:\n  api-label: request\n  ttl: 90s', flags: '--no-statsd.parse-dogstatsd-tags' };
  const lines = ['{"api":"Fetch","error":404,"level":"warn"}', '-a:5|ms|@0.25|#k:v'];
  const { stdout } = await explain(['--config.file=c.yml', '@flags', '--web.enable-lifecycle', ...lines], {
    cwd: scratch(files),
    env: { ...process.env, METERD_EVENTS_METRIC: 'errors_total' },
  });
  t.match(stdout, 'series   errors_total{error="404",request="Fetch"}');
  t.match(stdout, 'expires  after 1m30s');
  t.match(stdout, 'ignored  key "level"');
  t.match(stdout, 'series   _a\n  type     summary, quantiles 0.5 0.9 0.99 over 10m');
  t.match(stdout, 'observes 0.005 (milliseconds become seconds, counted 4 times)');
  t.match(stdout, 'ignored  tags "k:v"');
});

t.test('stdin may hold anything, and none of it reaches the terminal raw', async (t) => {
  const input = Buffer.concat([
    Buffer.from(`\ufeffa:1|c\r\n\n${'x'.repeat(300_000)}:1|c\n`),
    Buffer.from('\xff:1|c\n', 'latin1'),
    Buffer.from('b:1|c|#k:\x1b[2J'),
  ]);
  const { status, stdout } = await explain([], { input });
  t.equal(status, 1);
  t.same(stdout.match(/(?<=series {3}|refused {2})[^:\n]+/g), ['a', 'too_large', 'bad_encoding', 'b{k="\\u001b[2J"}']);
  t.notOk(stdout.includes('\x1b'));
  const array = await explain(['-'], { input: '[\n{"api": "A",\n "error": null}\n]' });
  t.match(array.stdout, 'api_events_total{api="A",error="NONE"}');
});

t.test('what only HTTP takes is refused, unless it is judged as a body', async (t) => {
  for (const input of ['[{"api":"A","error":null}]', '{\n"api":"A","error":null}']) {
    t.match(await explain([input]), { status: 1, stdout: /refused .* not over UDP/ });
    t.match(await explain([], { input }), { status: 1, stdout: /refused .* not over UDP/ });
    t.match(await explain(['--as-body', input]), { status: 0, stdout: /series {3}api_events_total/ });
  }
  for (const input of [Buffer.from('\ufeffa:1|c\n', 'utf16le'), 'a:1|c\rb:1|c']) {
    t.match(await explain([], { input }), { status: 0, stderr: /warning: .* not over UDP/ });
    t.match(await explain(['--as-body'], { input }), { status: 0, stderr: /^$/ });
  }
});

t.test('wrong usage exits with 2', async (t) => {
  t.match(await explain([]), { status: 2, stderr: /needs a line/ });
  t.match(await explain(['--statsd.mapping-config=bad.yml', 'a:1|c']), { status: 2, stderr: /bad.yml:2: .*no name/ });
  t.match(await explain(['--statsd.maping-config=m.yml', 'a:1|c']), { status: 2, stderr: /unknown flag/ });
  t.match(await explain(['--statsd.mapping-config=typo.yml', 'a:1|c']), { status: 0, stderr: /typo.yml:1: unknown/ });
  t.match(await explain(['--help']), { status: 0, stdout: /^Usage: meterd explain/ });
});
