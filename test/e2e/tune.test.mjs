import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { addLatency, noLatencies, quantileMs } from '../../daemon/cli/tune/latencies.ts';
import { plot } from '../../daemon/cli/tune/plot.ts';
import { recommend } from '../../daemon/cli/tune/recommendation.ts';
import { meterd } from '../support/daemon.mjs';
import { scratch } from '../support/scratch.mjs';

t.test('it sweeps a scratch daemon, recommends a setting, plots, and leaves nothing behind', async (t) => {
  const cwd = scratch();
  const flags = '--rate=2000 --producers=2 --linger=0,50ms --batch-size=200,16KiB --duration=300ms --scratch-dir=.';
  const env = { ...process.env, METERD_HTTP_TOKEN_FILE: 'of-the-real-daemon' };
  const { status, stdout, stderr } = await meterd(['tune', ...flags.split(' ')], { cwd, env });
  t.same({ status, stderr }, { status: 0, stderr: '' });
  const rows = stdout.match(/^ +\d.*/gm).map((row) => row.trim().split(/ +/));
  t.same(
    rows.map((row) => row.slice(0, 2).join()),
    ['200B,0', '200B,50', '16KiB,0', '16KiB,50'],
  );
  for (const [, , requests, events, , cpu, p50, p99] of rows) {
    t.ok(+requests > 0 && +events >= 1 && +cpu >= 0 && +p50 > 0 && +p99 >= +p50);
  }
  t.notMatch(stdout, 'the daemon counted');
  t.match(stdout, /Recommended: \{ lingerMs: (0|50), batchSize: (200|16384) \}/);
  t.same(readdirSync(cwd), ['meterd-tune.svg']);
  t.equal(readFileSync(join(cwd, 'meterd-tune.svg'), 'utf8').match(/<polyline points="\S+ \S+"/g).length, 6);
});

t.test('a bad flag is named before anything starts', async (t) => {
  const flags = ['--rate=fast', '--linger=5ms,,', '--plot=nowhere/plot.svg', '--scratch-dir=nowhere'];
  const results = await Promise.all(flags.map((flag) => meterd(['tune', flag])));
  t.match(
    results,
    flags.map((flag) => ({ status: 2, stderr: flag.split('=')[0] })),
  );
});

t.test('it recommends the cheapest setting that is quick enough and lost nothing', async (t) => {
  const trial = (lingerMs, cpuPercent, p99Ms, fault) => ({
    lingerMs,
    batchSize: 1,
    eventsPerRequest: 1,
    cpuPercent,
    p99Ms,
    fault,
  });
  const trials = [trial(0, 80, 4), trial(5, 21, 9), trial(10, 5, 12, 'lost'), trial(20, 20, 25), trial(100, 6, 105)];
  t.same(
    [1, 50, 200].map((maxP99Ms) => recommend(trials, maxP99Ms).trial.lingerMs),
    [0, 5, 100],
  );
  t.equal(recommend([trials[2]], 50).trial, undefined);
  t.notMatch(plot('none', [trials[2]], undefined), /NaN|Infinity|undefined/);
});

t.test('quantiles weigh every mark of every thread', async (t) => {
  const [quick, slow] = [noLatencies(), noLatencies()];
  addLatency(quick, 2, 980);
  addLatency(slow, 300, 20);
  t.ok(Math.abs(quantileMs([quick, slow], 0.5) - 2) < 0.02);
  t.ok(Math.abs(quantileMs([quick, slow], 0.99) - 300) < 3);
  t.same(quantileMs([noLatencies()], 0.5), NaN);
});
