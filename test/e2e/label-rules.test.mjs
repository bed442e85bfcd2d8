import { readFileSync } from 'node:fs';
import t from 'tap';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { scratch } from '../support/scratch.mjs';

const manual = readFileSync(new URL('../../docs/labels.md', import.meta.url), 'utf8');
const [, RULES] = /```yaml\n(.*?)```/s.exec(manual);

t.test("explain shows each rule that changes a line, as the manual's example says", async (t) => {
  const [, flag, line, expected] = /```console\n\$ meterd explain (\S+) '(.*?)'\n(.*?)```/s.exec(manual);
  const args = [
    'explain',
    flag,
    '--labels.drop=pod',
    line,
    'debug.x:1|c',
    '{"api":"A","error":null,"labels":{"pod":1}}',
  ];
  const { status, stdout, stderr } = await meterd(args, { cwd: scratch({ 'relabel.yml': RULES }) });
  const [first, dropped, event] = stdout.split(/(?<=\n)\n/);
  t.same([status, first, stderr], [0, expected, '']);
  t.match(dropped, /relabel {2}relabel.yml:\d+, drop: drops the line/);
  t.match(event, 'relabel  --labels.drop: removes pod');
});

t.test('a reload changes where new lines go, and one with an error changes nothing', async (t) => {
  const flags = ['--config.file=meterd.yml', '--labels.drop=pod', '--web.enable-lifecycle', '--data.dir='];
  const files = {
    'meterd.yml': 'statsd.mapping-config: mapping.yml\n',
    'mapping.yml': 'mappings:\n- {match: pool.node_*, name: procs, labels: {node: $1}, counter_type: gauge}',
    'relabel.yml': RULES,
  };
  const daemon = await startDaemon(t, flags, { files });
  const lines = 'req:1|c|#code:503,pod:a,user.id:7\ndebug.x:1|c\npool.node_1:-1|c\n'.repeat(10);
  const reload = () => daemon.get('/-/reload', { method: 'POST' });
  await daemon.post(lines);

  daemon.write('meterd.yml', `${files['meterd.yml']}labels.drop: [user.id]\nrelabel.config: relabel.yml\n`);
  t.equal((await reload()).status, 200);
  await daemon.post(lines);

  daemon.write('relabel.yml', '- action: drop\n- action: nothing\n');
  t.match(await reload(), { status: 500, text: 'relabel.yml:2: unknown action' });
  await daemon.udp(lines);
  const scrape = await daemon.afterLines(90);
  t.same(await daemon.series(), {
    'req{code="503",user_id="7"}': 10,
    'req{class="5xx"}': 20,
    debug_x: 10,
    'procs{node="1"}': -30,
  });
  t.same([total(scrape, 'meterd_lines_dropped_total'), total(scrape, 'meterd_lines_unmapped_total')], [20, 60]);

  const check = await meterd(['--check-config', ...flags], { cwd: daemon.folder });
  t.match(check, { status: 2, stderr: 'relabel.yml:2: unknown action' });
});
