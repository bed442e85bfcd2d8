import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import t from 'tap';
import { Daemon, meterd, startDaemon } from '../support/daemon.mjs';
import { until } from '../support/until.mjs';

const EVENT = '{"api":"Fetch","error":"NONE"}';
const ONE_LINE = /^meterd: .*\n$/;

const occurrences = (text, part) => text.split(part).length - 1;

/** Runs a daemon that is to end by itself. */
async function runToEnd(flags, files) {
  const { args, folder } = await Daemon.create(flags, { files });
  return { folder, ...(await meterd(args, { cwd: folder })) };
}

async function reload(daemon, files, outcome) {
  const count = async () => (await daemon.scrape())[`meterd_config_reloads_total{outcome="${outcome}"}`];
  const before = await count();
  for (const [name, contents] of Object.entries(files)) daemon.write(name, contents);
  daemon.process.kill('SIGHUP');
  await until(async () => (await count()) === before + 1, `a reload that ends in ${outcome}`);
}

t.test('a flag wins over a variable, and a variable over the file', async (t) => {
  const daemon = await startDaemon(t, ['--events.metric', 'from_flag'], {
    env: {
      METERD_CONFIG_FILE: 'meterd.yml',
      METERD_EVENTS_METRIC: 'from_variable',
      METERD_EVENTS_API_LABEL: 'by_variable',
    },
    files: { 'meterd.yml': 'events:\n  metric: from_file\n  api-label: by_file\nweb.telemetry-path: /file\n' },
  });
  await daemon.post(EVENT);
  t.match((await daemon.get('/file')).text, '\nfrom_flag{by_variable="Fetch",error="NONE"} 1\n');
  t.equal((await daemon.get('/metrics')).status, 404);
});

t.test('a mistake in the settings is one line and status 2', async (t) => {
  for (const [flag, message] of [
    ['--web.listen-adress=:1', 'did you mean --web.listen-address?'],
    ['--journal.interval=5', '--journal.interval must be a duration'],
    ['--config.file=meterd.yml', 'meterd.yml:2: workers must be a whole number'],
    ['--statsd.mapping-config=missing.yml', 'missing.yml: there is no such file'],
  ]) {
    const { status, stderr } = await runToEnd([flag], { 'meterd.yml': '\nworkers: many' });
    t.match({ status, stderr }, { status: 2, stderr: ONE_LINE }, flag);
    t.match(stderr, message);
  }
});

t.test('a port in use is one line and status 1', async (t) => {
  const [tcp, udp] = [createServer().listen(0, '127.0.0.1'), createSocket('udp4').bind(0, '127.0.0.1')];
  t.teardown(() => [tcp, udp].forEach((socket) => socket.close()));
  await Promise.all([once(tcp, 'listening'), once(udp, 'listening')]);
  for (const [socket, name, ...more] of [
    [udp, 'statsd.listen-udp'],
    [udp, 'statsd.listen-udp', '--no-native'],
    [tcp, 'statsd.listen-tcp'],
    [tcp, 'http.listen-address'],
    [tcp, 'web.listen-address'],
  ]) {
    const address = `127.0.0.1:${socket.address().port}`;
    const { status, stderr } = await runToEnd([`--${name}=${address}`, '--log.level=error', ...more]);
    t.match({ status, stderr }, { status: 1, stderr: ONE_LINE }, name);
    for (const part of [address, name, 'in use']) t.match(stderr, part);
  }
});

t.test('--check-config checks the files, and takes no port and no directory', async (t) => {
  const files = { 'good.yml': 'mappings: []', 'bad.yml': 'mappings: 7' };
  const server = createServer().listen(0, '127.0.0.1');
  t.teardown(() => server.close());
  await once(server, 'listening');
  const flags = ['--check-config', `--web.listen-address=127.0.0.1:${server.address().port}`];
  const good = await runToEnd([...flags, '--statsd.mapping-config=good.yml'], files);
  t.equal(good.status, 0, good.stderr);
  t.notOk(existsSync(`${good.folder}/meterd-data`));
  for (const flag of ['--statsd.mapping-config=bad.yml', '--web.config.file=bad.yml', '--http.token-file=missing']) {
    t.match(await runToEnd([...flags, flag], files), { status: 2, stderr: ONE_LINE }, flag);
  }
});

t.test('the log names the port that 0 picked, and an empty address is off', async (t) => {
  const picked = ['statsd.listen-udp', 'http.listen-address', 'web.listen-address'].map(
    (name) => `--${name}=127.0.0.1:0`,
  );
  const daemon = await startDaemon(t, [...picked, '--statsd.listen-tcp=']);
  const { udp, tcp, http, web } = JSON.parse(await until(() => /^.*meterd is ready.*\n/m.exec(daemon.log)?.[0]));
  t.equal(tcp, undefined);
  Object.assign(daemon, { statsdPort: Number(udp.split(':')[1]), http: `http://${http}`, web: `http://${web}` });
  await daemon.udp(EVENT);
  await daemon.post(EVENT);
  t.equal((await daemon.afterLines(2))['api_events_total{api="Fetch",error="NONE"}'], 2);
});

t.test('a daemon with its other listeners off still counts', async (t) => {
  const daemon = await startDaemon(t, ['--statsd.listen-udp=', '--statsd.listen-tcp', '', '--web.listen-address=']);
  t.equal((await daemon.post(EVENT)).body.accepted, 1);
  await t.rejects(daemon.get('/metrics'), { cause: { code: 'ECONNREFUSED' } });
  t.equal(await daemon.stop(), 0);
});

t.test('SIGHUP changes the log level, and names a setting that needs a restart', async (t) => {
  const daemon = await startDaemon(t, ['--config.file=meterd.yml'], { files: { 'meterd.yml': 'log.level: info' } });
  await reload(daemon, { 'meterd.yml': 'log.level: warn\nevents.metric: other' }, 'success');
  await daemon.post(EVENT);
  t.strictSame(await daemon.series(), { 'api_events_total{api="Fetch",error="NONE"}': 1 });
  await reload(daemon, { 'meterd.yml': '' }, 'success');
  await daemon.stop();
  t.equal(occurrences(daemon.log, 'the new events.metric needs a restart'), 1);
  t.equal(occurrences(daemon.log, 'reloaded the configuration'), 1, 'at info, and not at warn');
});

t.test('an invalid reload changes nothing, and is logged and counted', async (t) => {
  const rule = (name) => `mappings: [{ match: "a.*", name: ${name} }]`;
  const good = { 'meterd.yml': '', 'rules.yml': rule('old'), 'web.yml': '' };
  const flags = ['--config.file=meterd.yml', '--statsd.mapping-config=rules.yml', '--web.config.file=web.yml'];
  const daemon = await startDaemon(t, flags, { files: good });
  const changed = { ...good, 'meterd.yml': 'log.level: error', 'rules.yml': rule('new') };
  const deep = `a: ${'['.repeat(20_000)}`;
  const faults = [
    ['meterd.yml', 'log.level: error\njournal.linger: soon', 'meterd.yml:2: journal.linger must be'],
    ['rules.yml', 'mappings: 7', 'rules.yml:1: '],
    ...Object.keys(good).map((name) => [name, deep, `${name}:1: nested too deeply`]),
  ];
  for (const [name, contents] of faults) await reload(daemon, { ...changed, [name]: contents }, 'failure');
  await daemon.post('a.b:1|c');
  t.strictSame(await daemon.series(), { old: 1 });
  await daemon.stop();
  for (const [, , message] of faults) t.match(daemon.log, message);
  t.match(daemon.log, 'meterd has stopped', 'the level is still info');
});

t.test("statsd_exporter's flags are taken, and the unneeded ones logged once", async (t) => {
  const unneeded = [
    '--statsd.cache-size=1000',
    '--statsd.cache-type=lru',
    '--statsd.event-queue-size=10000',
    '--statsd.event-flush-threshold=1000',
    '--statsd.event-flush-interval=200ms',
    '--statsd.udp-packet-queue-size=10000',
    '--debug.dump-fsm=fsm.dot',
  ];
  const others = [
    '--no-web.enable-lifecycle',
    '--statsd.read-buffer=0',
    '--statsd.unixsocket-mode=755',
    '--log.format=logfmt',
  ];
  const daemon = await startDaemon(t, [...unneeded, ...others], { env: { METERD_WROKERS: '1' } });
  await reload(daemon, {}, 'success');
  await daemon.stop();
  for (const flag of unneeded)
    t.equal(occurrences(daemon.log, `level=warn msg="${flag.split('=')[0]} is not needed`), 1, flag);
  t.equal(occurrences(daemon.log, 'did you mean METERD_WORKERS?'), 1);
});

t.test('a daemon whose log reader has gone goes on counting', async (t) => {
  const daemon = await startDaemon(t);
  await once(daemon.process.stderr.destroy(), 'close');
  await reload(daemon, {}, 'success');
  t.equal((await daemon.post(EVENT)).body.accepted, 1);
  t.equal(await daemon.stop(), 0);
});
