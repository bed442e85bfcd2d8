import { gzipSync } from 'node:zlib';
import t from 'tap';
import { meterd, startDaemon } from '../support/daemon.mjs';
import { startFaultyProxy } from '../support/faulty-proxy.mjs';
import { scratch } from '../support/scratch.mjs';

const daemon = await startDaemon(t, ['--workers=1']);
const send = (flags, files, { url = daemon.http, input } = {}) =>
  meterd(['send', `--url=${url}`, ...flags, ...Object.keys(files)], { cwd: scratch(files), input });
const combined = (path, agent = 'curl') =>
  `192.0.2.1 - - [02/Jan/2026:10:00:00 +0000] "GET ${path} HTTP/1.1" 503 12 "-" "${agent}"`;
const pino = (url) => ({ req: { method: 'GET', url }, res: { statusCode: 503 } });
const count = async (path, labels = '') =>
  (await daemon.series())[`api_events_total{api="GET ${path}",error="503"${labels}}`];

t.test('requests count with their labels, whatever a file starts with', async (t) => {
  const line = `${combined('/a')}\n`;
  const printed = `{\n  "port": 3000\n}\n${line}`;
  const files = {
    printed,
    list: `[1, 2]\n${line}[3]\n${line}`,
    zipped: gzipSync(printed),
    nuls: `${'\0'.repeat(70_000)}${line}${'\0'.repeat(700_000)}${line}`,
    latin1: Buffer.from(`${combined('/a', 'caf\xe9')}\r\n`, 'latin1'),
    utf16: Buffer.from(`\ufeff${line}`, 'utf16le'),
    '-': '',
  };
  const flags = ['--format=combined', '--label=service=a&b=c d', '--label', 'zone=é'];
  const result = await send(flags, files, { input: `${printed}{}` });
  t.match(result, { status: 0, stdout: /^9 accepted, 0 refused, 12 skipped in/, stderr: /^$/ });
  t.equal(await count('/a', ',service="a&b=c d",zone="é"'), 9);
});

t.test('a log of several megabytes counts whole, gzipped or not', async (t) => {
  const plain = Array.from({ length: 12_000 }, (_, index) => `${combined('/e', 'x'.repeat(index % 400))}\n`).join('');
  const result = await send(['--format=combined'], { plain, zipped: gzipSync(plain, { level: 0 }) });
  t.match(result, { status: 0, stdout: /^24000 accepted, 0 refused, 0 skipped/ });
  t.equal(await count('/e'), 24_000);
});

t.test('a log may be a JSON array or indented JSON', async (t) => {
  const [array, spread] = [[pino('/b'), pino('/b')], pino('/b')].map((value) => JSON.stringify(value, null, 2));
  const result = await send(['--format=pino'], { array, spread, '-': '' }, { input: array });
  t.match(result, { status: 0, stdout: /^5 accepted, 0 refused, 0 skipped/ });
  t.equal(await count('/b'), 5);
});

t.test('the line after 70,000 NULs counts without a format too', async (t) => {
  t.match(await send([], { f: `${'\0'.repeat(70_000)}nuls:1|c\n` }), { status: 0, stdout: /^1 accepted/ });
  t.equal((await daemon.series()).nuls, 1);
});

t.test('wrapped lines are joined, and keep their numbers', async (t) => {
  const line = combined('/c', 'x'.repeat(40_000));
  const docker = (log, stream = 'stdout') => `${JSON.stringify({ log, stream, time: '2026-01-02T10:00:00Z' })}\n`;
  const f = [
    docker(line.slice(0, 50)),
    docker(`${line}\n`, 'stderr'),
    docker(`${line.slice(50)}\n`),
    docker('x'.repeat(16_384)).repeat(100),
    docker('\n'),
    docker(line),
  ].join('');
  const result = await send(['--format=combined', '--wrapper=docker'], { f });
  t.match(result, { status: 1, stdout: /^3 accepted, 1 refused, 0 skipped/, stderr: /^f:104: too_large[^\n]*\n$/ });
  t.equal(await count('/c'), 3);
  const cri = '2026-01-02T10:00:00.1Z stdout P wrap\n2026-01-02T10:00:00.2Z stdout F ped:2|c\n';
  t.match(await send(['--wrapper=cri'], { cri }), { status: 0, stderr: /^$/ });
  t.equal((await daemon.series()).wrapped, 2);
});

t.test('flags that do not fit are explained', async (t) => {
  const files = { f: `\n${combined('/never')}\n` };
  const cases = [
    [['--format=pino', '--wrapper=cri'], 0, /--wrapper cri does not fit.*\n.*no request in f;.*One is: 192.0.2.1 - -/],
    [['--format=nginx'], 1, /no log format "nginx".*combined.*f was not sent from line 1 on/],
    [['--format=combined', '--label=service'], 2, '--label takes NAME=VALUE'],
    [['--label=a=b'], 2, 'needs --format'],
    [['--wrapper=podman'], 2, '--wrapper takes docker or cri'],
  ];
  for (const [flags, status, stderr] of cases) t.match(await send(flags, files), { status, stderr });
  t.equal(await count('/never'), undefined);
});

t.test('a lost reply counts no request twice, and refuses none', async (t) => {
  const faults = ['resetReply'];
  const choose = ({ url }) => (url.includes('events') && faults.shift()) || 'pass';
  const { url } = await startFaultyProxy(t, daemon.httpPort, choose);
  const result = await send(['--format=combined'], { f: combined('/d') }, { url });
  t.match(result, { status: 0, stderr: 'f: lines 1 to 1: arrived once, but the reply was lost; they are not in' });
  t.equal(await count('/d'), 1);
});
