// npm run fuzz -- [SECONDS] [SEED]: feeds random input to the parsers, to the scanner and to the journal's reader.
import { deepStrictEqual, ok } from 'node:assert';
import { readdirSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { realDisk } from '../../daemon/journal/disk.ts';
import { Journal } from '../../daemon/journal/journal.ts';
import { measure } from '../../daemon/commit/restore.ts';
import { SegmentWindow } from '../../protocol/journal/window.ts';
import { MeterdError } from '../../protocol/model/error.ts';
import { decodeFrame, decodeHeader, sealFrame } from '../../protocol/journal/frames.ts';
import { replay } from '../../protocol/journal/replay.ts';
import { Reframer } from '../../protocol/lines/reframer.ts';
import { Mapper } from '../../protocol/mapping/mapper.ts';
import { parseMapping } from '../../protocol/mapping/parser.ts';
import { GarbageLimit } from '../../workers/net/garbage.ts';
import { checkAgreement } from '../support/agreement.mjs';
import { lineGenerator } from '../support/line-generator.mjs';
import { mutated } from '../support/mutation.mjs';
import { checkDamage, checkDecoding } from '../support/otlp/decoding.mjs';
import { checkCaches } from '../support/otlp/receiver.mjs';
import { seededRandom } from '../support/random.mjs';
import { sourceOf } from '../support/segment-source.mjs';
import { scratch } from '../support/scratch.mjs';
import { checkHistory } from '../support/twin/history.mjs';
import { checkLogHistory } from '../support/twin/log-history.mjs';
import { checkNumbers } from '../support/twin/numbers.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll } from '../support/worker.mjs';
import { footprint } from './footprint.mjs';
import { checkLargestTables } from './largest-tables.mjs';

const [seconds = 600, firstSeed = Date.now() % 1e9] = process.argv.slice(2).map(Number);
const HEADER_BYTES = 20;
const MAPPING = `defaults: {observer_type: histogram, ttl: 1m}
mappings:
- match: a.*
  name: a_\${1}
  labels: &l {k: "$1"}
  histogram_options: {buckets: [0.1, 1]}
- {match: '(?P<x>w).*', match_type: regex, name: w, labels: {<<: *l}, observer_type: summary, scale: 2}
`;

/** A segment with every kind of entry. */
async function sampleSegment() {
  const [folder, memory] = [scratch(), makeMemory()];
  const coordinator = makeCoordinator(memory, { journal: new Journal(realDisk(folder)) });
  const worker = makeWorker(memory, 0, { mapping: parseMapping(MAPPING, 'mapping').config });
  await coordinator.open(undefined);
  for (let seed = 1; seed <= 30; seed++) {
    worker.send(lineGenerator(seed).datagram());
    await coordinator.sweep();
    await coordinator.submit({ type: 'join', id: `producer-${seed % 3}` });
    if (seed === 10) await removeAll(coordinator);
  }
  await coordinator.close();
  return readFileSync(`${folder}/${readdirSync(folder).find((name) => name.endsWith('.log'))}`);
}

const segment = await sampleSegment();
const { salt } = decodeHeader(segment);
const frames = [];
for (let at = HEADER_BYTES; at < segment.length; at = frames.at(-1).end)
  frames.push(decodeFrame(new SegmentWindow(sourceOf(segment)), at, salt));

const readAll = (snapshot) => [
  measure(snapshot),
  ...Array.from(snapshot.series(), ({ metric }) => snapshot.metric(metric)),
];

const TARGETS = {
  lines: (seed) => checkAgreement(seed),
  'the scanner': (seed) => checkHistory(seed),
  'the scanner on logs': (seed) => checkLogHistory(seed),
  numbers: (seed) => checkNumbers(seed, 2000),
  'OTLP beside a library': (seed) => checkDecoding(seed),
  'damaged OTLP': (seed) => checkDamage(seed, 50),
  "OTLP's caches": (seed) => checkCaches(seed, 20),
  bodies(seed, random) {
    const events = [{ api: 'A', error: 'x"\\]}' }, 7, { api: 'é', error: null }];
    const body = mutated(
      [JSON.stringify(events, null, seed % 3), JSON.stringify(events[0], null, 2).repeat(2)][seed % 2],
      random,
    );
    const reframe = (pieceBytes) => {
      const [reframer, pieces] = [new Reframer(), []];
      for (let at = 0; at < body.length; at += pieceBytes)
        pieces.push(reframer.push(body.subarray(at, at + pieceBytes)));
      return Buffer.concat([...pieces, reframer.end()]).toString('latin1');
    };
    deepStrictEqual(reframe(1 + (seed % 9)), reframe(body.length), 'the lines depend on how the body arrives');
  },
  mappings(_, random) {
    try {
      const mapper = new Mapper(parseMapping(mutated(MAPPING, random).toString(), 'mapping').config);
      for (const name of ['a.b', 'w', '']) ok(mapper.map(name, 'observer').shape.kind);
    } catch (error) {
      if (!(error instanceof MeterdError)) throw error;
    }
  },
  'damaged journals'(_, random) {
    const bytes = mutated(segment, random);
    const { snapshot, damage, tornBytes, wasClosed } = replay(sourceOf(bytes));
    ok(bytes.equals(segment) || damage.length > 0 || tornBytes > 0 || !wasClosed, 'damage went unnoticed');
    readAll(snapshot);
  },
  'journals with right checksums'(_, random) {
    const bytes = Buffer.from(segment);
    const frame = frames[Math.floor(random() * frames.length)];
    mutated(bytes.subarray(frame.payload, frame.end), random).copy(bytes.subarray(frame.payload, frame.end));
    sealFrame(bytes, frame, salt);
    readAll(replay(sourceOf(bytes)).snapshot);
  },
};

const garbage = new GarbageLimit(0);
let seed = firstSeed;
const round = async () => {
  for (const [name, target] of Object.entries(TARGETS)) {
    try {
      await target(seed, seededRandom(seed));
    } catch (cause) {
      throw new Error(`${name} failed; repeat it with: npm run fuzz -- 0 ${seed}`, { cause });
    }
  }
  seed++;
  // A worker's timers keep it alive until they fire, and V8 feels no pressure from dead shared memory.
  await nextTurn();
  garbage.collect();
};
await round();
console.log(`start: ${footprint(process.pid)}`);
for (const endMs = performance.now() + seconds * 1000; performance.now() < endMs;) await round();
console.log(`end:   ${footprint(process.pid)}`);
console.log(`seeds ${firstSeed} to ${seed - 1} passed for: ${Object.keys(TARGETS).join(', ')}`);
// This takes too long for every round, or for repeating one seed.
if (seconds > 0) {
  await checkLargestTables(firstSeed);
  console.log("the scanner's largest tables passed");
}
