import { chownSync, cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { encodeHeader } from '../../protocol/journal/frames.ts';
import { Daemon, meterd, startDaemon } from '../support/daemon.mjs';
import { producerAt } from '../support/producer.mjs';
import { bucketsOf, parseFamilies } from '../support/protobuf.mjs';
import { scratch } from '../support/scratch.mjs';

const SEGMENT = 'journal-000000000002.log';
const PROTOBUF = 'application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited';
const SERIES = {
  'api_events_total{api="Fetch",error="NONE"}': 42,
  'api_events_total{api="Fetch",error="say \\"é\\""}': 2,
  'api_events_total{error="OVERFLOW",meterd_overflow="true"}': 3,
  'jobs_total{queue="mail"}': 3.5,
  temperature: -2.5,
  ...Object.fromEntries([0.5, 0.9, 0.99].map((quantile) => [`wait{quantile="${quantile}"}`, NaN])),
  wait_sum: 0.75,
  wait_count: 2,
  'classic_seconds_bucket{le="0.1"}': 1,
  'classic_seconds_bucket{le="1"}': 2,
  'classic_seconds_bucket{le="+Inf"}': 3,
  classic_seconds_sum: 4.55,
  classic_seconds_count: 3,
  'native_seconds_bucket{le="1"}': 2,
  'native_seconds_bucket{le="+Inf"}': 5,
  native_seconds_sum: 6,
  native_seconds_count: 5,
};

/** A copy of the data directory that the first release wrote. `change` may alter its segment, or return another. */
function fixture(change = () => {}) {
  const folder = scratch();
  cpSync(new URL('../fixtures/format-1', import.meta.url), folder, { recursive: true });
  const bytes = readFileSync(join(folder, SEGMENT));
  writeFileSync(join(folder, SEGMENT), change(bytes) ?? bytes);
  return folder;
}

const flip = (find) => (bytes) => void (bytes[typeof find === 'number' ? find : bytes.indexOf(find)] ^= 1);
const startOn = (t, folder, ...flags) => startDaemon(t, ['--workers=1', `--data.dir=${folder}`, ...flags]);
const failToStart = async (folder) => meterd((await Daemon.create([`--data.dir=${folder}`])).args);

function stateOf(folder) {
  const paths = readdirSync(folder).map((name) => join(folder, name));
  return [statSync(folder).mtimeMs, paths.map((path) => [path, statSync(path).mtimeMs, readFileSync(path, 'hex')])];
}

t.test('a directory of format 1 opens whole, even under lowered limits, and is locked meanwhile', async (t) => {
  const folder = fixture();
  const limits = ['--limits.max-series=1', '--limits.max-memory=1MiB', '--limits.max-producers=1'];
  const daemon = await startOn(t, folder, ...limits);
  t.strictSame(await daemon.series(), SERIES);
  t.match((await daemon.get('/v1/meters')).body.meters[0], { firstSeen: /^20\d\d-/, lastSeen: null });
  t.equal((await daemon.scrape({ 'X-Prometheus-Scrape-Timeout-Seconds': '10' })).wait_count, 2, 'nothing is held');
  const reply = await fetch(`${daemon.web}/metrics`, { headers: { Accept: PROTOBUF } });
  const families = parseFamilies(Buffer.from(await reply.arrayBuffer()));
  const { histogram } = families.find(({ name }) => name === 'native_seconds').metrics[0];
  t.equal(String(bucketsOf(histogram.positiveSpans, histogram.positiveDeltas)), '1,1,2,2');
  t.equal(String(bucketsOf(histogram.negativeSpans, histogram.negativeDeltas)), '1,1');
  t.has(histogram, { zeroCount: 1 });
  t.equal(families.find(({ name }) => name === 'jobs_total').help, 'Jobs done.');
  t.same((await daemon.get('/v1/producers')).body.producers, [
    { id: 'web-1', generation: 8148039889971086, sequence: 3, description: null },
    { id: 'web-2', generation: 5505529900087344, sequence: 0, description: null },
  ]);
  await producerAt(daemon, 'web-1', 8148039889971086).send(4, 'temperature:+1|g');
  t.equal((await daemon.series()).temperature, -1.5);

  for (const args of [['inspect'], ['repair', '--no-native']]) {
    t.match(await meterd(['journal', ...args, folder]), { status: 1, stderr: /another meterd is using/ });
  }
});

t.test('a sound directory is described and left alone, however it is named', async (t) => {
  const folder = fixture();
  const before = stateOf(folder);
  const config = join(scratch({ 'meterd.yml': `data.dir: ${folder}` }), 'meterd.yml');
  const inspected = await meterd(['journal', 'inspect', folder]);
  const repaired = await meterd(['journal', 'repair', '--data.dir', folder]);
  const others = [
    await meterd(['journal', 'inspect', `--config.file=${config}`]),
    await meterd(['journal', 'inspect'], { env: { ...process.env, METERD_DATA_DIR: folder } }),
    await meterd(['journal', 'inspect', '--native', folder]),
  ];
  t.match(inspected, { status: 0, stderr: /^$/ });
  t.match(
    inspected.stdout,
    /^series +8 \(counter 4, gauge 1, histogram 2, summary 1\)\nproducers +2\nlast stop +clean$/m,
  );
  t.match(repaired, { status: 0, stdout: /The journal is sound. Nothing was changed.\n$/ });
  t.same(others, [inspected, inspected, inspected]);
  t.same(stateOf(folder), before);
});

t.test('a torn tail is no damage', async (t) => {
  const folder = fixture((bytes) => bytes.subarray(0, -5));
  t.match(await meterd(['journal', 'inspect', folder]), { status: 0, stdout: /not recorded\ntorn tail +20 bytes/ });
});

t.test('damage stops the start; repair saves the rest, keeps the file and says what is lost', async (t) => {
  const folder = fixture(flip('temperature'));
  const [before, damaged] = [stateOf(folder), readFileSync(join(folder, SEGMENT))];
  const advice = `meterd journal repair --data.dir=${folder}\n`;
  t.match(await failToStart(folder), { status: 1, stderr: advice });
  t.match(await meterd(['journal', 'inspect', folder]), { status: 1, stdout: advice });
  t.same(stateOf(folder), before);

  const { status, stdout } = await meterd(['journal', 'repair', folder]);
  t.equal(status, 0);
  const [from, to] = /Damaged at offset (\d+), up to (\d+): the checksum/.exec(stdout).slice(1).map(Number);
  t.ok(damaged.subarray(from, to).includes('emperature'));
  t.match(stdout, /Totals may be lower[^]*sequence may have gone back[^]*The journal is repaired.\n$/);
  t.same(readFileSync(/^Kept (.*)$/m.exec(stdout)[1]), damaged);
  const series = await (await startOn(t, folder)).series();
  t.has(series, { 'jobs_total{queue="mail"}': 3.5, 'api_events_total{api="Fetch",error="NONE"}': 42 });
  t.same([series.temperature, series.native_seconds_count], [undefined, 1]);
});

t.test('series and producers whose names were in the damage are counted', async (t) => {
  const { stdout } = await meterd(['journal', 'inspect', fixture(flip('web-1'))]);
  t.match(stdout, /^Lost: 5 series and 1 producers/m);
});

t.test('a damaged header is repaired with no loss', async (t) => {
  const folder = fixture((bytes) => bytes.fill(0, 0, 20));
  t.match(await meterd(['journal', 'repair', folder]), { status: 0, stdout: /nothing is lost/ });
  t.strictSame(await (await startOn(t, folder)).series(), SERIES);
});

t.test('a newer version is refused untouched', async (t) => {
  const folder = fixture((bytes) => void encodeHeader(bytes.readUInt32LE(12), 3).copy(bytes));
  const before = stateOf(folder);
  const refusal = { status: 1, stderr: /has format version 3, and this meterd reads up to 2: run a newer meterd\n$/ };
  t.match(await failToStart(folder), refusal);
  for (const action of ['inspect', 'repair']) t.match(await meterd(['journal', action, folder]), refusal);
  t.same(stateOf(folder), before);
});

// Giving a file away needs root, which a CI runner need not be.
t.test(
  "what root repairs belongs to the directory's owner",
  { skip: process.getuid() !== 0 && 'needs root' },
  async (t) => {
    const folder = fixture(flip(0));
    chownSync(folder, 1234, 5678);
    await meterd(['journal', 'repair', folder]);
    const owners = readdirSync(folder).map((name) => statSync(join(folder, name)));
    t.has(owners, Array(2).fill({ uid: 1234, gid: 5678 }));
  },
);

t.test('wrong usage and a wrong directory are refused, and make nothing', async (t) => {
  const missing = join(scratch(), 'missing');
  const cases = [
    [[], 2, /usage: meterd journal inspect\|repair/],
    [['inspect', 'a', 'b'], 2, /name one data directory/],
    [['repair', '--data.dir='], 2, /there is no journal/],
    [['repair', missing], 1, /cannot use --data.dir=.*ENOENT/],
    [['repair', scratch()], 1, /holds no journal/],
  ];
  const results = await Promise.all(cases.map(([args]) => meterd(['journal', ...args])));
  t.match(
    results,
    cases.map(([, status, stderr]) => ({ status, stderr })),
  );
  t.notOk(existsSync(missing));
});
