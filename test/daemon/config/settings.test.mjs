import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { helpText } from '../../../daemon/cli/help.ts';
import { namesFor, SETTINGS, UNNEEDED } from '../../../daemon/config/setting-table.ts';
import { loadSettings, RELOADABLE } from '../../../daemon/config/settings.ts';
import { scratch } from '../../support/scratch.mjs';
import { REQUIRE_SOURCE, sourcePath } from '../../support/source.mjs';

const load = async (args, env = {}) => loadSettings(args, env).settings;
const valueOf = async (name, text) => (await load([`--${name}=${text}`]))[name];
const refuses = (t, args, message, env) => t.rejects(load(args, env), { code: 'usage', message }, args.join(' '));

t.test('the defaults', async (t) => {
  const { settings, notes } = loadSettings([], {});
  t.hasStrict(settings, {
    'statsd.listen-udp': { host: '', port: 9125 },
    'statsd.listen-tcp': { host: '', port: 9125 },
    'http.listen-address': { host: '127.0.0.1', port: 9126 },
    'web.listen-address': { host: '', port: 9102 },
    'statsd.relay.address': null,
    'statsd.listen-unixgram': '',
    'statsd.listen-unixstream': '',
    'statsd.parse-graphite-tags': false,
    'statsd.dialect': 'exporter',
    'statsd.unixsocket-mode': 0o755,
    'statsd.read-buffer': 8 * 2 ** 20,
    'web.zero-first': 120_000,
    'data.dir': './meterd-data',
    native: true,
  });
  t.strictSame(
    Object.keys(settings).filter((name) => settings[name] === undefined),
    [],
  );
  t.strictSame([settings['remote-write.label'], notes], [{}, []]);
  t.equal((await load([], { STATE_DIRECTORY: '/var/lib/a:/var/lib/b' }))['data.dir'], '/var/lib/a');
  t.strictSame(RELOADABLE, [
    'otlp.meters-from',
    'web.enable-admin-api',
    'events.route',
    'logs.config',
    'labels.drop',
    'relabel.config',
    'journal.interval',
    'journal.linger',
    'journal.append.max-buffer-size',
    'remote-write.append.max-buffer-size',
    'log.level',
  ]);
});

t.test('a flag wins over a variable, and a variable over the file', async (t) => {
  const file = join(
    scratch({ f: 'workers: 3\nevents: { ttl: 3s, metric: c }\nremote-write.label: { a: f, b: f, c: f }' }),
    'f',
  );
  const env = {
    METERD_CONFIG_FILE: file,
    METERD_WORKERS: '4',
    METERD_EVENTS_TTL: '4s',
    METERD_REMOTE_WRITE_LABEL: 'a=v,b=v,w',
  };
  t.hasStrict(await load(['--workers=9', '--workers', '5', '--remote-write.label', 'a=x=y'], env), {
    workers: 5,
    'events.ttl': 4000,
    'events.metric': 'c',
    'remote-write.label': { a: 'x=y', b: 'v,w', c: 'f' },
  });
  t.equal((await load(['--config.file='], env))['events.metric'], 'api_events_total');
  await refuses(t, ['--workers=1'], 'METERD_WORKERS must be a whole number', { METERD_WORKERS: 'many' });
});

t.test('the forms of flags and values', async (t) => {
  t.hasStrict(await load(['--no-native', '--web.enable-lifecycle', '--data.dir', '', '--statsd.listen-tcp=']), {
    native: false,
    'web.enable-lifecycle': true,
    'data.dir': '',
    'statsd.listen-tcp': null,
  });
  const flags = join(scratch({ f: '# mine\n--workers\n7\n\n--no-native\n' }), 'f');
  t.hasStrict(await load([`@${flags}`, '--native']), { workers: 7, native: true });
  for (const [name, text, value] of [
    ['native', 'OFF', false],
    ['statsd.listen-udp', ':0', { host: '', port: 0 }],
    ['statsd.listen-udp', '[::1]:1', { host: '::1', port: 1 }],
    ['statsd.listen-udp', 'localhost:65535', { host: 'localhost', port: 65_535 }],
    ['statsd.relay.address', ':8125', { host: '127.0.0.1', port: 8125 }],
    ['statsd.unixsocket-mode', '0660', 0o660],
    ['statsd.read-buffer', '0', 0],
    ['statsd.read-buffer', '8.388608e+06', 2 ** 23],
    ['limits.max-series', '1e+06', 1_000_000],
    ['limits.max-series', '10_000_000', 10_000_000],
    ['journal.linger', '500us', 1],
    ['journal.append.max-buffer-size', '524289', 524_289],
    ['events.ttl', '365d', 365 * 86_400_000],
    ['log.level', 'WARN', 'warn'],
  ]) {
    t.strictSame(await valueOf(name, text), value, `${name}=${text}`);
  }
});

t.test('a file of flags keeps its place, and holds nothing but settings', async (t) => {
  const files = { good: '--workers=7\n--native=off', help: '--help', nested: '@good', cut: '--data.dir' };
  const folder = scratch(files);
  const at = (name) => `@${join(folder, name)}`;
  t.hasStrict(await load(['--workers=3', at('good'), '--native=on']), { workers: 7, native: true });
  t.hasStrict(await load(['--workers=3', '--', at('good')]), { workers: 7, native: false });
  t.hasStrict(await load(['--data.dir', '@a', '--web.config.file', '-b']), {
    'data.dir': '@a',
    'web.config.file': '-b',
  });
  await refuses(t, [at('help')], 'unknown flag --help');
  await refuses(t, [at('nested')], 'unexpected argument "@good"');
  await refuses(t, [at('cut'), 'folder'], '--data.dir needs a value');
});

t.test('--name=value means the same with and without the parser, which is loaded only for other forms', async (t) => {
  const outcome = (args) => load(args).catch((error) => error.message);
  const flags = namesFor('flag').flatMap((name) => ['', '1', 'a=b\nc', '--x'].map((text) => `--${name}=${text}`));
  t.strictSame(
    await Promise.all(flags.map((flag) => outcome([flag]))),
    await Promise.all(flags.map((flag) => outcome([flag, '--']))),
  );
  const script = `require(process.argv[1]).loadSettings(process.argv.slice(2), {});
    console.log(String(require.resolve('commander') in require.cache))`;
  const command = [...REQUIRE_SOURCE, '-e', script, sourcePath('daemon/config/settings.ts')];
  const loadsParser = (...args) => String(execFileSync(process.execPath, [...command, ...args])).trim();
  t.same([loadsParser('--workers=2'), loadsParser('--workers', '2')], ['false', 'true']);
});

t.test('a bad value is refused with its flag and what is expected', async (t) => {
  await refuses(t, ['--workers=0'], /^--workers must be a whole number from 1 to 64, not "0"$/);
  const bad = {
    workers: ['65', '', '1.5', '0x10', '2 cores'],
    native: ['maybe'],
    'limits.max-series': ['0', '10000001', '1.000', '1,000', '10.000'],
    'limits.max-memory': ['1023KiB', '17GiB', 'lots'],
    'http.max-request-size': ['1023', '1025MiB'],
    'journal.append.max-buffer-size': ['524288'],
    'remote-write.append.max-buffer-size': ['512KiB'],
    'journal.interval': ['0s', '5', '-1s', '25d'],
    'statsd.listen-udp': ['9125', 'host', ':65536', '::1:9125', '[x]:1', '127.0.1:1', 'udp://a:1'],
    'statsd.relay.address': ['a:0'],
    'statsd.listen-unixgram': ['x'.repeat(108)],
    'statsd.unixsocket-mode': ['789', 'rw'],
    'web.telemetry-path': ['metrics', '/-/ready', '/v1/meters', '/a?b', '//a'],
    'events.metric': ['', 'a.b', '1a', 'meterd_x', 'process_open_fds'],
    'events.api-label': ['error', '__a', 'meterd_overflow', 'a-b'],
    'web.trace-url': [
      'https://traces.example/',
      'javascript:alert(1)//{traceId}',
      'https://{traceId}.example/{traceId}',
      'https://traces.example{traceId}',
      'https:///{traceId}',
    ],
    'remote-write.url': ['localhost:9090', 'ftp://a/', 'http://'],
    'remote-write.label': ['a', 'a=', '=b', '__proto__=x', 'le=1'],
    'log.format': ['xml'],
  };
  for (const [name, texts] of Object.entries(bad)) {
    for (const text of texts) await refuses(t, [`--${name}=${text}`], `--${name} must be `);
  }
});

t.test('a mistyped flag gets a suggestion', async (t) => {
  await refuses(t, ['--wokrers=2'], /^unknown flag --wokrers; did you mean --workers\?$/);
  await refuses(t, ['--statsd-listen_udp', ':1'], 'did you mean --statsd.listen-udp?');
  await refuses(t, ['-web.listen-address=:1'], 'unknown flag -web.listen-address; did you mean --web.listen-address?');
  await refuses(t, ['--mapping-config=x'], 'did you mean --statsd.mapping-config?');
  await refuses(t, ['--no-nativ'], 'did you mean --no-native?');
  for (const flag of ['--zebra', '--constructor', '--__proto__', '-x'])
    await refuses(t, [flag], `unknown flag ${flag}; see`);
  await refuses(t, ['--data.dir'], '--data.dir needs a value');
  await refuses(t, ['--data.dir', '--no-native'], '--data.dir needs a value');
  await refuses(t, ['--no-native=false'], '--no-native takes no value');
  await refuses(t, ['--native', 'false'], 'unexpected argument "false"; write --native or --no-native');
});

t.test("no message shows a URL's password", async (t) => {
  const url = 'https://me:s3cret@127.0.0.1';
  const inFile = (text) => `--config.file=${join(scratch({ f: text }), 'f')}`;
  for (const arg of [
    `--remote-write.url=${url}:port/`,
    '--remote-write.url=me:s3cret@127.0.0.1',
    `--remote-write.ulr=${url}`,
    `--statsd.relay.address=${url}`,
    `--config.file=${url}`,
    url,
    inFile(`remote-write.url: "${url}`),
    inFile(`remote-write.url:${url}: x`),
    inFile(`remote-write.url: [${url}]`),
  ]) {
    await refuses(t, [arg], /^(?!.*s3cret)/s);
  }
});

t.test('unneeded flags and unknown variables each give one note', async (t) => {
  const args = ['--statsd.cache-size', '1', '--statsd.cache-size=2', '--web.systemd-socket', '--debug.dump-fsm='];
  const env = { METERD_LOGLEVEL: 'debug', METERD_SERVICE_HOST: 'a', METERD_PORT_9102_TCP_ADDR: 'a', HOME: '/' };
  const { notes } = loadSettings(args, env);
  t.equal(notes[0], 'METERD_LOGLEVEL is no setting and is ignored; did you mean METERD_LOG_LEVEL?');
  t.strictSame(
    notes.slice(1).map((note) => note.split(' is not needed')[0]),
    ['--statsd.cache-size', '--web.systemd-socket', '--debug.dump-fsm'],
  );
});

t.test('the help and the manual have every setting, and the manual its default', async (t) => {
  const manual = readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8');
  for (const [name, { default: text, computed, reloadable, help }] of Object.entries(SETTINGS)) {
    const shown = { '': 'none', true: 'on', false: 'off' }[text] ?? `\`${text}\``;
    const row = `| \`--${name}\`${reloadable ? ' ↻' : ''} | ${computed ? '' : `${shown} |`}`;
    t.ok(manual.replace(/ +/g, ' ').includes(row), row);
    t.match(helpText(), new RegExp(`^  --(\\[no-\\])?${name}[= ]`, 'm'));
    t.ok(helpText().replace(/\s+/g, ' ').includes(help), `the help for ${name}`);
  }
  const named = new Set([...manual.matchAll(/`--(?:no-)?([a-z.-]+)/g)].map(([, name]) => name));
  t.strictSame([...named].sort(), [...Object.keys(SETTINGS), ...UNNEEDED.keys(), 'help', 'version'].sort());
});
