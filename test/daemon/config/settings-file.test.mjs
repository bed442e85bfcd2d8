import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import t from 'tap';
import { parseSettingsFile } from '../../../daemon/config/settings-file.ts';
import { settingsTemplate } from '../../../daemon/config/settings-template.ts';
import { loadSettings } from '../../../daemon/config/settings.ts';
import { scratch } from '../../support/scratch.mjs';

async function load(text) {
  const { settings } = loadSettings([`--config.file=${join(scratch({ 'm.yml': text }), 'm.yml')}`], {});
  return settings;
}

t.test('keys are flat, or nested at any dot', async (t) => {
  for (const text of [
    'journal.append.max-buffer-size: 2MiB',
    'journal:\n  append.max-buffer-size: 2MiB',
    'journal:\n\u00a0\u00a0append.max-buffer-size:\u00a02MiB',
    'journal.append:\n  max-buffer-size: 2097152',
    '---\njournal:\n  append:\n    max-buffer-size: "2MiB" # more\nweb:\n---\n',
    '{"journal": {"append": {"max-buffer-size": 2097152}}}',
    'http.max-request-size: &size 2MiB\njournal.append.max-buffer-size: *size',
    '\ufeffworkers: 1\r\njournal.append.max-buffer-size: 2MiB\r\n',
  ]) {
    t.equal((await load(text))['journal.append.max-buffer-size'], 2 ** 21, JSON.stringify(text));
  }
});

t.test('values read as they do in flags, and paths start at the file', async (t) => {
  const settings = await load(`
native: no
statsd: { unixsocket-mode: 0660, listen-udp: ":1", listen-tcp: "", mapping-config: rules.yml, cache-size: 1 }
http.token-file: /etc/token
web.config.file: null
data.dir: ""
remote-write.label: [zone=007, a=b]`);
  t.hasStrict(settings, {
    native: false,
    'statsd.unixsocket-mode': 0o660,
    'statsd.listen-udp': { host: '', port: 1 },
    'statsd.listen-tcp': null,
    'statsd.mapping-config': join(dirname(settings['config.file']), 'rules.yml'),
    'http.token-file': '/etc/token',
    'web.config.file': '',
    'data.dir': '',
    'remote-write.label': { zone: '007', a: 'b' },
  });
});

t.test('an error names its line', async (t) => {
  for (const [text, message] of [
    ['log:\n  level: loud', '2: log.level must be debug, info, warn or error, not "loud"'],
    ['log:\n  levle: info', '2: unknown setting "log.levle"; did you mean log.level?'],
    ['\nstatds:\n  ttl: 1s', '2: unknown setting "statds"; did you mean statsd?'],
    ['log.level: info\nlog:\n  level: warn', '3: log.level is already set on line 1'],
    ['workers: 1\n---\nworkers: 2', '3: workers is already set on line 1'],
    ['data.dir:', '1: data.dir has no value; give it one, write "" to turn it off, or remove the line'],
    ['workers: [1]', '1: workers must be a single value'],
    ['workers: *n', '1: there is no anchor &n'],
    ['log: debug', '1: log must hold settings, one to a line, like "level: VALUE"'],
    ['workers=2', '1: the file must hold settings'],
    ['log:\n\tlevel: info', '2: not valid YAML'],
    ['\nweb.listen-address: [::1]:9102', /2: not valid YAML: .*put an IPv6 address in quotes/],
    ['config.file: other.yml', '1: config.file cannot be set in this file'],
    ['mappings:\n- match: a', '1: mappings belongs in a mapping file'],
    ['remote-write.label:\n  a: b\n  c-d: e', '3: remote-write.label must be NAME=VALUE'],
    ['remote-write.label:\n  a: b\n  a: c', '3: the label "a" is repeated'],
    ['journal: &loop\n  append: *loop', '2: unknown setting "journal.append.append"'],
    [`workers: ${'['.repeat(20_000)}`, '1: nested too deeply'],
  ]) {
    const expected = typeof message === 'string' ? `m.yml:${message}` : message;
    await t.rejects(load(text), { code: 'usage', message: expected }, JSON.stringify(text.slice(0, 50)));
  }
});

t.test('any text is read, or refused as a usage error', async (t) => {
  const words = [
    'log',
    'level',
    'workers',
    'remote-write.label',
    ': ',
    '\n',
    '  ',
    '- ',
    '? ',
    '&a ',
    '*a',
    '!!binary ',
    '---',
  ];
  const texts = fc.string({ unit: fc.constantFrom(...words, ...'{}[],"|#.1'), maxLength: 12 });
  const isHandled = fc.property(texts, (text) => {
    try {
      return Array.isArray(parseSettingsFile(text, 'f'));
    } catch (error) {
      return error.code === 'usage' && /^f:[1-9]\d*: /.test(error.message);
    }
  });
  t.doesNotThrow(() => fc.assert(isHandled, { seed: 1, numRuns: 3000 }));
});

t.test('the template sets nothing, and its lines give the defaults', async (t) => {
  const { settings: defaults } = loadSettings([], {});
  const changed = (settings) =>
    Object.keys(settings).filter((name) => JSON.stringify(settings[name]) !== JSON.stringify(defaults[name]));
  t.strictSame(changed(await load(settingsTemplate())), ['config.file']);
  const uncommented = settingsTemplate().replace(/^#(?=\w)/gm, '');
  t.equal(parseSettingsFile(uncommented, 'f').length, Object.keys(defaults).length - 2);
  const byMachine = ['workers', 'log.format'];
  t.strictSame(
    changed(await load(uncommented))
      .filter((name) => !byMachine.includes(name))
      .sort(),
    ['config.file', 'data.dir', 'remote-write.label'],
  );
});

t.test("the manual's example loads", async (t) => {
  const [, example] = /```yaml\n(.*?)```/s.exec(
    readFileSync(new URL('../../../docs/settings.md', import.meta.url), 'utf8'),
  );
  t.hasStrict(await load(example), { workers: 4, 'remote-write.label': { region: 'eu-west' } });
});
