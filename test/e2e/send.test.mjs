import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import t from 'tap';
import { Producer } from '../../protocol/client/index.ts';
import { MAIN, meterd, startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { startFaultyProxy } from '../support/faulty-proxy.mjs';
import { freePort } from '../support/ports.mjs';
import { needs } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';
import { makeCertificates, webConfig } from '../support/tls.mjs';
import { until } from '../support/until.mjs';

const daemon = await startDaemon(t, ['--workers=1']);
const event = (api) => ({ api, error: 'E' });
const events = async (api) => (await daemon.series())[`api_events_total{api="${api}",error="E"}`];
const send = (files, { url = daemon.http, flags = [], input } = {}) =>
  meterd(['send', `--url=${url}`, ...flags, ...Object.keys(files)], { cwd: scratch(files), input });
const places = (stderr) => stderr.match(/^\S+?(:\d+|: item \d+): \w+/gm);

t.test('every form counts, from files and from standard input', async (t) => {
  const line = JSON.stringify(event('forms'));
  const spread = JSON.stringify(event('forms'), null, 2);
  const files = {
    lines: `\ufeff${line}\r\n\r\napi_events_total:1|c|#api:forms,error:E`,
    array: `[${spread},\n${spread}]`,
    spread: `${spread}\n${spread}\n`,
    utf16: Buffer.from(`\ufeff${line}\r\n${line}\r\n`, 'utf16le'),
    zipped: Buffer.concat([gzipSync(`[${line},`), gzipSync(`${line}]`)]),
    empty: '',
    blank: '\n\n',
    '-': '',
  };
  const result = await send(files, { flags: ['--compression=gzip'], input: gzipSync(`${line}\n${line}`) });
  t.match(result, { status: 0, stdout: /^12 accepted, 0 refused in/, stderr: /^$/ });
  t.equal(await events('forms'), 12);
});

t.test('a large file applies in order, and all its bad lines are named', async (t) => {
  const lines = Array.from({ length: 60_000 }, (_, index) => `ordered:${index}|g`);
  const bad = [0, ...Array.from({ length: 50 }, (_, index) => 30_000 + index), 59_998];
  for (const index of bad) lines[index] = 'ordered:x|g';
  lines[40_000] = `long:1|c|#a:${'x'.repeat(700_000)}`;
  lines[5] = '';
  const array = JSON.stringify([event('item'), 5, { api: 'item' }]);
  const { status, stdout, stderr } = await send({
    'a.log': lines.join('\n'),
    'b.json': array,
    'c.log': 'ordered:+2|g',
  });
  t.equal(status, 1);
  t.match(stdout, /^59948 accepted, 55 refused/);
  const named = bad.map((index) => `a.log:${index + 1}: bad_value`).toSpliced(-1, 0, 'a.log:40001: too_large');
  t.same(places(stderr), [...named, 'b.json: item 2: malformed', 'b.json: item 3: missing_field']);
  t.equal((await daemon.series()).ordered, 60_001);
});

t.test('refusals that only the daemon can find are counted, and placed as well as it can', async (t) => {
  const { stdout, stderr } = await send({ f: `clash:1|c\n${'clash:1|g\n'.repeat(30)}` });
  t.match(stdout, /^1 accepted, 30 refused/);
  t.match(stderr, /f:21: conflict.*\nf: lines 22 to 31: 10 more refused\n$/);
});

t.test('lines keep their numbers and their form under a small request limit', async (t) => {
  const small = await startDaemon(t, ['--workers=1', '--http.max-request-size=1KiB']);
  const block = ['small:1|c', `[INFO] ${'x'.repeat(700)}`, 'small:1|c', '{', `"api":"${'x'.repeat(700)}","error":1}`];
  const lines = [...Array(9).fill(block).flat(), `small:1|c|#a:${'x'.repeat(2000)}`, 'small:1|c'];
  const { stdout, stderr } = await send({ f: lines.join('\n') }, { url: small.http });
  t.match(stdout, /^19 accepted, 28 refused/);
  const numbers = lines.flatMap((line, index) => (line === 'small:1|c' ? [] : index + 1));
  t.same(
    places(stderr).map((place) => Number(place.split(':')[1])),
    numbers,
  );
  t.same(await small.series(), { small: 19 });
});

t.test('a lost reply counts nothing twice and hides no bad line', async (t) => {
  const faults = ['resetReply', 'reset'];
  const { url } = await startFaultyProxy(
    t,
    daemon.httpPort,
    ({ url }) => (url.includes('events') && faults.shift()) || 'pass',
  );
  const { status, stdout, stderr } = await send({ f: 'once:1|c\nbad\nonce:1|c\n' }, { url });
  t.match({ status, stdout }, { status: 1, stdout: /^2 accepted, 1 refused/ });
  t.same(places(stderr), ['f:2: malformed']);
  t.match(stderr, 'f: lines 1 to 3: arrived once, but the reply was lost');
  t.equal((await daemon.series()).once, 2);
});

t.test('what cannot be known is said to be in doubt', async (t) => {
  const { url } = await startFaultyProxy(t, daemon.httpPort, ({ url }) => (url.includes('events') ? 'reset' : 'pass'));
  const result = await send({ f: 'a:1|c\nb:1|c\n', g: 'c:1|c\n' }, { url, flags: ['--timeout=500ms'] });
  t.match(result, { status: 1, stdout: /^0 accepted, 0 refused, 2 in doubt.*stopped early/ });
  t.match(result.stderr, /f: lines 1 to 2: in doubt.*\n.*f was not sent from line 3 on, nor any later file/);
});

t.test('damaged gzip stops it at a line that it names', async (t) => {
  const zipped = gzipSync('cut:10|c\n'.repeat(200_000));
  const { status, stderr } = await send({ 'f.gz': zipped.subarray(0, zipped.length >> 1) });
  t.equal(status, 1);
  const [, line] = /gzip data is damaged.*f.gz was not sent from line (\d+) on/.exec(stderr);
  t.equal((await daemon.series()).cut ?? 0, (line - 1) * 10);
});

t.test('a missing file, a bad flag and an absent daemon are explained', async (t) => {
  const files = { f: 'never:1|c\n' };
  const [missing, timeout, user, absent] = await Promise.all([
    meterd(['send', `--url=${daemon.http}`, 'f', 'nope'], { cwd: scratch(files) }),
    send(files, { flags: ['--timeout=soon'] }),
    send(files, { flags: ['--user=ann'] }),
    send(files, { url: `http://ann:s3cret@127.0.0.1:${await freePort()}` }),
  ]);
  t.match(missing, { status: 1, stderr: 'cannot read nope: there is no such file; nothing was sent' });
  t.match(timeout, { status: 2, stderr: '--timeout takes a duration' });
  t.match(user, { status: 2, stderr: '--user and --password-file go together' });
  t.match(absent, { status: 1, stderr: /ECONNREFUSED.*f was not sent from line 1 on/ });
  t.notMatch(absent.stderr, 's3cret');
  t.equal((await daemon.series()).never, undefined);
});

t.test('lines from a pipe go as they come, and an interrupt says where it stopped', async (t) => {
  const child = spawn(process.execPath, [MAIN, 'send', `--url=${daemon.http}`]);
  t.teardown(() => child.kill('SIGKILL'));
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  child.stdin.write('live:1|c\nlive:1');
  await until(async () => (await daemon.series()).live === 1);
  child.kill('SIGINT');
  t.same(await once(child, 'close'), [1, null]);
  t.match(stderr, 'interrupted; stdin was not sent from line 2 on');
});

t.test('a first line that only starts like JSON costs one line: in a file, a body and a live pipe', async (t) => {
  for (const [n, first] of ['[INFO] start', '{"api":"A', '[{"api":'].entries()) {
    const input = `${first}\nafter${n}:1|c\nafter${n}:1|c\n`;
    const count = async () => (await daemon.series())[`after${n}`];
    t.match(await send({}, { input }), { status: 1, stderr: /^stdin:( item )?1: malformed/ });
    t.equal(await count(), 2);
    const { body } = await daemon.post(input, { path: '/v1/events?partial=true' });
    t.has(body, { accepted: 2, rejected: 1, rejects: [{ line: 1 }] });
    const child = spawn(process.execPath, [MAIN, 'send', `--url=${daemon.http}`]);
    t.teardown(() => child.kill('SIGKILL'));
    child.stdin.write(input);
    await until(async () => (await count()) === 6);
    child.stdin.end();
    t.same(await once(child, 'close'), [1, null]);
  }
});

t.test('a terminal gets a progress bar', needs('script'), async (t) => {
  const command = `"${process.execPath}" "${MAIN}" send --url=${daemon.http} f`;
  const options = { cwd: scratch({ f: 'bar:1|c\n' }), env: { ...process.env, TERM: 'xterm' } };
  const child = spawn('script', ['-qec', command, '/dev/null'], options);
  const output = (await child.stdout.toArray()).join('');
  t.match(output, /={30} 100% {2}8B {2}1 accepted.*1 accepted, 0 refused/s);
});

t.test('send and the client use TLS, basic auth and the token', needs('openssl'), async (t) => {
  const certificates = makeCertificates();
  const { ca, client } = certificates;
  const config = await webConfig({ certificates, clientCertificates: true, users: { ann: 'p@ss/é' } });
  const flags = ['--workers=1', '--http.config.file=web.yml', '--http.token-file=token'];
  const secure = await startDaemon(t, flags, { files: { 'web.yml': config, token: 'hush\n', password: 'p@ss/é\n' } });
  const url = `https://127.0.0.1:${secure.httpPort}`;
  const withUser = (password) => url.replace('//', `//ann:${encodeURIComponent(password)}@`);

  const tlsFlags = [`--ca-file=${ca.certFile}`, `--cert-file=${client.certFile}`, `--key-file=${client.keyFile}`];
  const sendWith = (...flags) => send({ f: 'secure:1|c' }, { url, flags });
  const results = await Promise.all([
    sendWith(...tlsFlags, `--token-file=${secure.path('token')}`),
    sendWith(...tlsFlags, '--user=ann', `--password-file=${secure.path('password')}`),
    sendWith(...tlsFlags),
    sendWith(`--token-file=${secure.path('token')}`),
  ]);
  t.match(results, [{ status: 0 }, { status: 0 }, { status: 1, stderr: '401' }, { status: 1, stderr: 'certificate' }]);

  const tls = { ca: ca.cert, cert: client.cert, key: client.key };
  const markWith = (options) => {
    const producer = new Producer({ urls: [url], tls, ...options });
    producer.mark('a', 'E');
    return producer.close();
  };
  await markWith({ token: 'hush' });
  await markWith({ urls: [withUser('p@ss/é')] });
  await t.rejects(markWith({ urls: [withUser('s3cret')] }), { code: 'refused', message: /^(?!.*s3cret).*401/ });
  await t.rejects(markWith({ token: 'hush', tls: {} }), { code: 'refused', message: /certificate/ });
  const series = await secure.series();
  t.same([series.secure, total(series, 'api_events_total')], [2, 2]);
});
