import { randomUUID } from 'node:crypto';
import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { parseScrape, total } from '../support/exposition.mjs';
import { needs, needsThat } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';
import { until } from '../support/until.mjs';
import { attempt, run, startEngine } from './engine.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const IMAGE = 'localhost/meterd';
const USER = 65532;
const EVENT = '{"api":"Checkout","error":"CARD_DECLINED"}';
/** The container has a network of its own with nothing but loopback, and can write to nothing but its volume. */
const CONFINED = [
  '--network=none',
  '--read-only',
  '--read-only-tmpfs=false',
  '--cap-drop=all',
  '--security-opt=no-new-privileges',
  // Podman would ask for more open files and processes than some machines allow.
  '--ulimit=nofile=4096:4096',
  '--ulimit=nproc=4096:4096',
];
/** A listener on 127.0.0.1 does not answer at this address, so one that does listens on all interfaces. */
const OTHER_ADDRESS = '127.0.0.2';

t.setTimeout(1_800_000);

const requirements = {
  ...needs('podman', 'runc', 'debootstrap', 'nsenter', 'curl', 'bash'),
  ...needsThat(process.getuid() === 0, 'root'),
};

t.test('the container image', { ...requirements, timeout: 1_800_000 }, async (t) => {
  const engine = await startEngine(t);
  const packages = scratch();
  await run(process.execPath, [join(ROOT, 'packaging/main.mjs'), '--only=tarball', `--out=${packages}`]);
  const build = (context) => {
    const file = `--file=${join(ROOT, 'packaging/container/Containerfile')}`;
    const offline = ['--network=none', '--pull=never', `--build-arg=BASE=${engine.base}`];
    return engine.attempt('build', '--format=docker', ...offline, file, `--tag=${IMAGE}`, context);
  };
  const built = await build(packages);
  if (built.status !== 0) throw new Error(built.output);
  const inspect = (name, field) => engine.run('inspect', `--format={{${field}}}`, name);
  const [imageMB, baseMB] = [(await inspect(IMAGE, '.Size')) / 1e6, (await inspect(engine.base, '.Size')) / 1e6];
  t.ok(imageMB - baseMB < 150, `it takes ${Math.round(imageMB)} MB, of which the base has ${Math.round(baseMB)}`);

  /** `options` are the engine's, and `flags` the daemon's. */
  async function start(options = [], flags = []) {
    const id = randomUUID();
    await engine.run(
      'run',
      '--detach',
      `--name=${id}`,
      '--log-driver=k8s-file',
      ...CONFINED,
      ...options,
      IMAGE,
      ...flags,
    );
    const log = () => engine.run('logs', id);
    await until(async () => /meterd is ready|^meterd: /m.test(await log()), 'the daemon to be ready', 120_000);
    const pid = await inspect(id, '.State.Pid');
    if (pid === '0') throw new Error(await log());
    const inNetwork = (...command) => attempt('nsenter', ['--net', `--target=${pid}`, ...command]);
    const curl = (url, ...args) => inNetwork('curl', '--silent', '--fail', '--noproxy', '*', url, ...args);
    return {
      id,
      pid,
      log,
      curl,
      post: () => curl(`${OTHER_ADDRESS}:9126/v1/events`, '--data', EVENT),
      send: (protocol, line) => inNetwork('bash', '-c', `echo "$0" > /dev/${protocol}/${OTHER_ADDRESS}/9125`, line),
      scrape: async () => parseScrape((await curl(`${OTHER_ADDRESS}:9102/metrics`)).output),
      health: async () => (await engine.attempt('healthcheck', 'run', id)).status,
      async stop() {
        await engine.run('stop', '--time=60', id);
        return Number(await inspect(id, '.State.ExitCode'));
      },
    };
  }

  await t.test('runs as an ordinary user on a read-only root, and counts from every port', async (t) => {
    const container = await start();
    t.equal(await inspect(IMAGE, '.Config.User'), `${USER}:${USER}`);
    const status = readFileSync(`/proc/${container.pid}/status`, 'utf8');
    t.match(status, new RegExp(`^Uid:(\\t${USER}){4}$`, 'm'));
    t.match(status, /^NSpid:.*\t1$/m, 'it is the first process');
    t.match(readFileSync(`/proc/${container.pid}/cmdline`, 'utf8'), /^[^\0]*node\0/, 'with no shell before it');
    for (const path of ['/file', '/tmp/file', '/opt/meterd/file']) {
      t.match(await engine.attempt('exec', container.id, 'touch', path), { status: 1, output: /Read-only file/ }, path);
    }
    t.match(await container.log(), '"path":"tuned"');

    t.equal((await container.post()).status, 0);
    for (const protocol of ['udp', 'tcp']) await container.send(protocol, EVENT);
    await until(async () => total(await container.scrape(), 'api_events_total') === 3, 'three events');
    t.equal(total(await container.scrape(), 'meterd_lines_total'), 3);
    t.match(await container.curl(`${OTHER_ADDRESS}:9102/page/lib/uplot.js`), { status: 0, output: /uPlot/ });
    t.match(await engine.run('exec', container.id, 'meterd', 'status'), 'is healthy');
    t.equal(await container.stop(), 0);
  });

  await t.test('stops cleanly on SIGTERM, and the volume carries the totals to the next container', async (t) => {
    const volume = '--volume=totals:/var/lib/meterd';
    // With this interval, only the stop can have saved the datagram.
    const first = await start([volume], ['--journal.interval=1h']);
    await first.post();
    await first.send('udp', EVENT);
    t.equal(await first.stop(), 0);
    t.match(await first.log(), 'meterd has stopped');
    await engine.run('rm', first.id);
    t.match(await engine.run('run', '--rm', ...CONFINED, volume, IMAGE, 'journal', 'inspect'), /last stop +clean/);

    const second = await start([volume]);
    t.equal(total(await second.scrape(), 'api_events_total'), 2);
    await second.post();
    await engine.run('rm', '--force', '--time=0', second.id);
    const third = await start([volume]);
    t.equal(total(await third.scrape(), 'api_events_total'), 3, 'also after a kill');
    await third.stop();
  });

  await t.test('the health check fails for a frozen daemon and a wrong answer, but not for bad lines', async (t) => {
    const container = await start();
    await container.send('udp', 'no metric');
    t.equal(await container.health(), 0);
    const [, ...check] = JSON.parse(await inspect(container.id, 'json .Config.Healthcheck.Test'));
    const checkAt = (url) => engine.attempt('exec', `--env=HEALTHCHECK_URL=${url}`, container.id, ...check);
    t.match(await checkAt('http://127.0.0.1:9102/missing'), { status: 1, output: 'HTTP 404' });
    t.match(await checkAt('http://127.0.0.1:9103/-/ready'), { status: 1, output: 'ECONNREFUSED' });
    await engine.run('kill', '--signal=STOP', container.id);
    t.equal(await container.health(), 1);
    await engine.run('kill', '--signal=CONT', container.id);
    t.equal(await container.health(), 0);
    await container.stop();
  });

  await t.test("a user's flags and config file work", async (t) => {
    const config = scratch({ 'meterd.yml': 'web.listen-address: ":9200"\ndata.dir: /var/lib/meterd/mine\n' });
    chmodSync(config, 0o755);
    const container = await start(
      [`--volume=${config}:/etc/meterd:ro`, '--env=HEALTHCHECK_URL=http://127.0.0.1:9200/-/ready'],
      ['--config.file=/etc/meterd/meterd.yml', '--http.listen-address=127.0.0.1:9126'],
    );
    t.match(await container.log(), '"dataDir":"/var/lib/meterd/mine"');
    t.equal((await container.post()).status, 7, 'ingestion refuses the connection at another address');
    t.equal((await container.curl('127.0.0.1:9126/v1/events', '--data', EVENT)).status, 0);
    t.equal(await container.health(), 0);
    await container.stop();
  });

  await t.test("takes a new disk as Kubernetes mounts it: root's, with fsGroup and lost+found", async (t) => {
    const disk = scratch();
    mkdirSync(join(disk, 'lost+found'), { mode: 0o700 });
    const volume = `--volume=${disk}:/var/lib/meterd`;
    chmodSync(disk, 0o755);
    const refusal = await engine.attempt('run', '--rm', ...CONFINED, volume, IMAGE);
    t.match(refusal, { status: 1, output: /cannot use --data.dir=\/var\/lib\/meterd: EACCES/ }, 'not without fsGroup');

    chownSync(disk, 0, USER);
    chmodSync(disk, 0o2775);
    for (const count of [1, 2]) {
      const container = await start([volume]);
      await container.post();
      t.equal(total(await container.scrape(), 'api_events_total'), count);
      t.equal(await container.stop(), 0);
    }
    t.ok(readdirSync(disk).includes('lost+found'));
  });

  await t.test('starts no more workers than its CPU limit can run', async (t) => {
    const container = await start(['--cpus=0.9']);
    t.match(await container.log(), '"workers":1,');
    await container.stop();
  });

  await t.test('a build from a folder with two releases says what to do', async (t) => {
    const context = scratch();
    for (const name of ['meterd-0.1.0-linux-x64', 'meterd-0.2.0-linux-x64']) {
      mkdirSync(join(context, name));
      await run('tar', ['-C', context, '-czf', join(context, `${name}.tar.gz`), name]);
    }
    const { status, output } = await build(context);
    t.not(status, 0);
    t.match(output, /^found 2 archives: choose one with --build-arg ARCHIVE=FILE/m);
  });
});
