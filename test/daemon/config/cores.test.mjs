import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import t from 'tap';
import { cpuQuota } from '../../../daemon/config/cores.ts';
import { needs } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { REQUIRE_SOURCE, sourcePath } from '../../support/source.mjs';

function quota(cgroup, mountinfo, files) {
  const root = scratch();
  const all = [['proc/self/cgroup', cgroup], ['proc/self/mountinfo', mountinfo], ...Object.entries(files)];
  for (const [name, text] of all) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), `${text}\n`);
  }
  return cpuQuota(root);
}

t.test('version 2: the tightest quota on the way to the top', async (t) => {
  const mount = '30 24 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate';
  t.equal(quota('0::/', mount, { 'cg/cpu.max': '150000 100000' }), 1.5);
  t.equal(quota('0::/', mount, { 'cg/cpu.max': 'max 100000' }), Infinity);
  t.equal(quota('0::/a/b', mount, { 'cg/a/cpu.max': '200000 100000', 'cg/a/b/cpu.max': '300000 100000' }), 2);
  t.equal(quota('0::/a/b', mount, { 'cg/a/cpu.max': 'max 100000', 'cg/a/b/cpu.max': '50000 100000' }), 0.5);
  t.equal(quota('0::/a', mount, { 'cg/other/cpu.max': '50000 100000' }), Infinity);
});

t.test('version 1, on a host and in a container', async (t) => {
  const groups = '4:cpuset:/other\n3:cpu,cpuacct:/docker/c1\n0::/';
  const mount = (top) => `37 36 0:33 ${top} /cg rw - cgroup cgroup rw,cpu,cpuacct`;
  const files = (folder, us) => ({ [`${folder}/cpu.cfs_quota_us`]: us, [`${folder}/cpu.cfs_period_us`]: 100_000 });
  t.equal(quota(groups, mount('/'), { ...files('cg', -1), ...files('cg/docker/c1', 300_000) }), 3);
  t.equal(quota(groups, mount('/docker/c1'), files('cg', 200_000)), 2);
  t.equal(quota(groups, mount('/docker/c1'), files('cg', -1)), Infinity);
});

t.test('a system with no cgroups has no quota', async (t) => {
  t.equal(cpuQuota(scratch()), Infinity);
});

t.test('the default number of workers honours affinity', needs('taskset'), async (t) => {
  const [, core] = /Cpus_allowed_list:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'));
  const module = sourcePath('daemon/config/settings.ts');
  const script = 'console.log(`${require(process.argv[1]).loadSettings([], {}).settings.workers}`)';
  const command = [process.execPath, ...REQUIRE_SOURCE, '-e', script, module];
  t.equal(execFileSync('taskset', ['-c', core, ...command], { encoding: 'utf8' }), '1\n');
});
