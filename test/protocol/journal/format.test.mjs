import fc from 'fast-check';
import t from 'tap';
import { writeCheckpoint } from '../../../daemon/journal/checkpoint-writer.ts';
import { recoverSegment } from '../../../daemon/journal/segments.ts';
import { JournalEncoder } from '../../../protocol/journal/encoder.ts';
import { decodeFrame as decodeFrameIn, encodeHeader, sealFrame } from '../../../protocol/journal/frames.ts';
import { replay as replaySource } from '../../../protocol/journal/replay.ts';
import { SegmentWindow } from '../../../protocol/journal/window.ts';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { FaultyDisk } from '../../support/faulty-disk.mjs';
import { rowsOf } from '../../support/worker.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { seededRandom } from '../../support/random.mjs';
import { sourceOf } from '../../support/segment-source.mjs';
import { until } from '../../support/until.mjs';

const NAME = 'journal-000000000001.log';
const [HEADER_BYTES, FRAME_HEADER_BYTES] = [20, 24];
const BATCHES = 4;
const replay = (bytes) => replaySource(sourceOf(bytes));
const decodeFrame = (bytes, at, salt) => decodeFrameIn(new SegmentWindow(sourceOf(bytes)), at, salt);

/** Replaces the disk's segment with the next, which is a checkpoint alone. */
const rewrite = async (disk) => writeCheckpoint(disk.mount(), (await recoverSegment(disk.mount())).snapshot);

// A checkpoint, a join, then a frame for each batch, each synced before the next, and a clean stop.
const CLOSED = await (async () => {
  const disk = new FaultyDisk();
  const first = await openJournaled(disk.mount());
  await first.post('old:7|c');
  await rewrite(disk);
  const daemon = await openJournaled(disk.mount());
  const generation = await daemon.join('p');
  for (let sequence = 1; sequence <= BATCHES; sequence++) {
    await daemon.post(`hits:1|c\nlatency:${sequence}|h\nnew${sequence}:0.5|g`, { id: 'p', generation, sequence });
  }
  await daemon.coordinator.close();
  return disk.files['journal-000000000002.log'];
})();
const SALT = CLOSED.readUInt32LE(12);
const FRAMES = [];
for (let at = HEADER_BYTES; at < CLOSED.length; at = FRAMES.at(-1).end) FRAMES.push(decodeFrame(CLOSED, at, SALT));
const [checkpoint, checkpointEnd, , ...batches] = FRAMES.slice(0, -1);
const CRASHED = CLOSED.subarray(0, batches.at(-1).end);

const diskWith = (bytes) => new FaultyDisk(undefined, { [NAME]: bytes }).mount();
const bytesOf = ({ start, end }) => CLOSED.subarray(start, end);
const totalsIn = ({ snapshot }) => Array.from(snapshot.series(), ({ totals }) => [...totals]);

function flipped(bytes, at, mask = 1) {
  const copy = Buffer.from(bytes);
  copy[at] ^= mask;
  return copy;
}

/** A crashed segment with one more frame, whose checksums are right. */
function withFrame(entries, type = 1) {
  const bytes = Buffer.concat([CRASHED, Buffer.alloc(FRAME_HEADER_BYTES), Buffer.from([0, ...entries])]);
  const synced = batches.at(-1).sequence;
  sealFrame(bytes, { sequence: synced + 1, synced, type, start: CRASHED.length, end: bytes.length }, SALT);
  return bytes;
}

t.test('cut at any byte of its tail, the journal gives the whole batches before the cut', async (t) => {
  t.equal(batches.length, BATCHES);
  const wrong = [];
  for (let end = checkpointEnd.end; end <= CLOSED.length; end++) {
    const whole = batches.filter((frame) => frame.end <= end).length;
    // A file system may have stored the file's size, but not its last bytes.
    for (const rest of [Buffer.alloc(0), Buffer.alloc(100, 0xff)]) {
      const segment = await recoverSegment(diskWith(Buffer.concat([CLOSED.subarray(0, end), rest])));
      const totals = totalsIn(segment);
      const found = [
        totals[0][0],
        totals[1]?.[0] ?? 0,
        totals.length,
        segment.snapshot.producers.get('p')?.sequence ?? 0,
      ];
      const expected = [7, whole, whole ? 3 + whole : 1, whole];
      if (String(found) !== String(expected) && CLOSED[end] !== rest[0]) wrong.push({ end, found, expected });
    }
  }
  t.same(wrong, []);
});

t.test('a start goes on from a cut, and the batch that was cut counts once when it is sent again', async (t) => {
  const daemon = await openJournaled(diskWith(CRASHED.subarray(0, -1)));
  t.equal(daemon.segment.tornBytes, bytesOf(batches.at(-1)).length - 1);
  const [{ generation }] = daemon.coordinator.producers.list();
  t.match(await daemon.post('hits:1|c', { id: 'p', generation, sequence: BATCHES - 1 }), { outcome: 'duplicate' });
  t.match(await daemon.post('hits:1|c', { id: 'p', generation, sequence: BATCHES }), { outcome: 'done' });
  t.equal(daemon.shown().hits, BATCHES);
});

t.test('after a clean stop, no byte that holds a count can change unnoticed', async (t) => {
  const unnoticed = [];
  for (let at = 0; at < CRASHED.length; at++) {
    if (replay(flipped(CLOSED, at, 1 << (at % 8))).damage.length === 0) unnoticed.push(at);
  }
  t.same(unnoticed, []);
});

const [, second, third] = batches;
const withoutSecond = (...middle) => {
  return Buffer.concat([CLOSED.subarray(0, second.start), ...middle, CLOSED.subarray(second.end)]);
};
const end = CRASHED.length;
// prettier-ignore
const CORRUPTIONS = [
  ['an empty file', Buffer.alloc(0), 0, 'the header is cut short'],
  ['half a header', CLOSED.subarray(0, 10), 0, 'the header is cut short'],
  ['another kind of file', Buffer.from('some text that is long enough for a header\n'), 0, 'it does not start as a journal does'],
  ['a bad version', flipped(CLOSED, 8, 2), 0, "the header's checksum is wrong"],
  ['a bad salt', flipped(CLOSED, 13), 0, "the header's checksum is wrong"],
  ['a header alone', CLOSED.subarray(0, HEADER_BYTES), HEADER_BYTES, 'the checkpoint has no end'],
  ['a checkpoint without its end', CLOSED.subarray(0, checkpoint.end), checkpoint.end, 'the checkpoint has no end'],
  ["a checkpoint cut in a frame's header", CLOSED.subarray(0, 30), HEADER_BYTES, "a frame's header is cut short"],
  ['a checkpoint cut in a payload', CLOSED.subarray(0, checkpoint.end - 1), HEADER_BYTES, "a frame's payload is cut short"],
  ['a bad length', flipped(CRASHED, second.start + 3), second.start, "the checksum of a frame's header is wrong"],
  ['a bad payload', flipped(CRASHED, second.end - 1), second.start, "the checksum of a frame's payload is wrong"],
  ['a bad last batch before a clean stop', flipped(CLOSED, end - 1), batches.at(-1).start, "the checksum of a frame's payload is wrong"],
  ['zeros in place of a frame', withoutSecond(Buffer.alloc(bytesOf(second).length)), second.start, "the checksum of a frame's header is wrong"],
  ['a missing frame', withoutSecond(), second.start, `frame ${third.sequence} stands where ${second.sequence} belongs`],
  ['a frame twice', withoutSecond(bytesOf(second), bytesOf(second)), second.end, `frame ${second.sequence} stands where ${third.sequence} belongs`],
  ['an unknown frame', withFrame([], 9), end, 'a frame has an unknown type'],
  ['an unknown entry', withFrame([99, 1]), end, 'an entry has the unknown type 99'],
  ['an entry numbered 0', withFrame([6, 0]), end, 'an entry has an impossible number'],
  ['a string longer than its frame', withFrame([1, 50, 9, 65]), end, 'an entry runs past the end of its frame'],
  ['a string twice', withFrame([1, 1, 1, 65]), end, 'a string is defined twice'],
  ['a metric twice', withFrame([2, 1, 1, 2, 0]), end, 'a metric is defined twice'],
  ['an endless number', withFrame([6, ...Array(9).fill(255)]), end, 'a number is too long'],
  ['a total that is NaN', withFrame([5, 1, 0, 1, 1, ...Array(8).fill(255)]), end, 'a number is not finite'],
  ['two totals for a counter', withFrame([5, 1, 0, 2, 2, 2, 0]), end, 'totals do not fit the shape of their series'],
  ['a name in place of a shape', withFrame([4, 1, 1]), end, 'a shape cannot be read'],
  ['an unknown record', withFrame([9, 99, 0]), end, 'a record has the unknown type 99'],
  ['a record longer than its entry', withFrame([9, 1, 5, 1, 0, 1, 0, 65]), end, 'an entry runs past the end of its frame'],
  ['totals of no series', withFrame([5, 50, 0, 1, 2]), HEADER_BYTES, 'an entry refers to something that is not defined'],
];

t.test('each corruption stops the start, and names file, offset, cause and remedy', async (t) => {
  for (const [name, bytes, offset, cause] of CORRUPTIONS) {
    const error = await recoverSegment(diskWith(bytes)).catch((error) => error);
    const advice = 'to save what is left, run: meterd journal repair --data.dir=memory';
    t.equal(error.message, `memory/${NAME} is damaged at offset ${offset}: ${cause}; ${advice}`, name);
  }
});

t.test('a hole among frames that were never synced is a torn tail', async (t) => {
  const bytes = Buffer.from(CRASHED);
  for (const frame of batches.slice(1)) sealFrame(bytes, { ...frame, synced: batches[0].sequence }, SALT);
  const segment = replay(bytes.fill(0, second.start, second.end));
  t.same([segment.damage, segment.tornBytes], [[], bytes.length - second.start]);
  t.equal(segment.snapshot.producers.get('p').sequence, 1);
});

t.test('a damaged header hides no frame', async (t) => {
  const whole = totalsIn(replay(CLOSED));
  for (let at = 0; at < HEADER_BYTES; at++) t.same(totalsIn(replay(flipped(CLOSED, at, 0x12))), whole, `byte ${at}`);
  t.same(totalsIn(replay(Buffer.from(CLOSED).fill(0, 0, HEADER_BYTES))), whole);
  t.equal(replay(Buffer.from(CLOSED).fill(0, 0, checkpoint.end)).frames, FRAMES.length - 1);
});

t.test('a newer version is known as such, even with a damaged header', async (t) => {
  const newer = Buffer.concat([encodeHeader(SALT, 3), CLOSED.subarray(HEADER_BYTES)]);
  await t.rejects(recoverSegment(diskWith(newer)), /has format version 3, and this meterd reads up to 2/);
  for (let at = 0; at < HEADER_BYTES; at++) {
    await t.rejects(recoverSegment(diskWith(flipped(newer, at, 3))), { code: 'journal_too_new' }, `byte ${at}`);
  }
});

t.test('whatever a frame with good checksums holds, reading it ends without an exception', async (t) => {
  const random = seededRandom(1);
  let refused = 0;
  for (let round = 0; round < 3000; round++) {
    const bytes = Buffer.from(CLOSED);
    const frame = FRAMES[Math.floor(random() * FRAMES.length)];
    bytes[frame.payload + Math.floor(random() * (frame.end - frame.payload))] = random() * (round % 2 ? 16 : 256);
    sealFrame(bytes, frame, SALT);
    const segment = replay(bytes);
    for (const { metric } of segment.snapshot.series()) segment.snapshot.metric(metric);
    refused += Math.min(segment.damage.length, 1);
  }
  t.ok(refused > 500);
});

t.test('any finite totals come back exactly', async (t) => {
  const number = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.maxSafeInteger());
  const property = fc.property(number, number, (sum, count) => {
    const encoder = new JournalEncoder();
    const string = (text) => encoder.string(Buffer.from(text), 0, text.length);
    encoder.beginSegment(1);
    const shape = string('{"kind":"summary","help":""}');
    const series = encoder.defineSeries(encoder.metric(string('x'), shape, 0), shape, 0, Buffer.alloc(0), 0, 0);
    encoder.totals(series, 0, Float64Array.of(sum, count), 0, 2, []);
    encoder.mark(2);
    const [totals] = totalsIn(replay(encoder.out.contents()));
    return totals[0] === sum && totals[1] === count;
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 500 }));
});

t.test('odd labels, and the outermost native buckets, come back as they were', async (t) => {
  const file = 'defaults: {observer_type: histogram, histogram_options: {native_histogram_bucket_factor: 1.001}}';
  const options = { mapping: parseMapping(file, 'mapping.yml').config };
  const disk = new FaultyDisk();
  const rows = ({ coordinator }) => rowsOf(coordinator);
  const daemon = await openJournaled(disk.mount(), options);
  const errors = ['a"b', 'ends in \\', '\\"', 'x="y",z="', 'two\nlines', 'é😀', 'nul\0nul', 'x'.repeat(3000)];
  await daemon.post(errors.map((error) => JSON.stringify({ api: 'A', error })).join('\n'));
  await daemon.post('wide:1.7e308:-1.7e308:5e-324:1e-38:-1e-38:0|h\nwide:1|h|@0.3');
  t.equal(rows(daemon).length, errors.length + 1);
  t.equal(rows(daemon).at(-1).observed.native.negative.length, 2);
  t.strictSame(rows(await openJournaled(disk.mount(), options)), rows(daemon));
});

t.test('126 APIs with 135 errors each store every name once', async (t) => {
  const names = (prefix, length) => Array.from({ length }, (_, i) => `${prefix}_${i}_NAME`);
  const [apis, errors] = [names('API', 126), names('ERROR', 135)];
  const lines = apis.flatMap((api) => errors.map((error) => JSON.stringify({ api, error }))).join('\n');
  const disk = new FaultyDisk();
  for (const number of [1, 2]) {
    const daemon = await openJournaled(disk.mount(), { minSegmentBytes: number === 1 ? Infinity : 0 });
    await until(() => daemon.journal.checkpoints === 1);
    await daemon.post(lines);
    t.equal(Object.keys(daemon.shown()).length, 126 * 135);
    const text = disk.files[`journal-00000000000${number}.log`].toString('latin1');
    t.same(
      text.match(/(API|ERROR)_\d+_NAME|api_events_total/g).sort(),
      [...apis, ...errors, 'api_events_total'].sort(),
    );
  }
});

t.test('no frame of a sweep or a checkpoint grows with the number of series or producers', async (t) => {
  const disk = new FaultyDisk();
  for (const number of [1, 2]) {
    const daemon = await openJournaled(disk.mount(), { minSegmentBytes: number === 1 ? Infinity : 0 });
    await until(() => daemon.journal.checkpoints === 1);
    daemon.send(Array.from({ length: 15_000 }, (_, i) => `many:1|c|#n:${i}`).join('\n'));
    await daemon.coordinator.sweep();
    await Promise.all(Array.from({ length: 5000 }, (_, i) => daemon.join(`producer-${i}`)));
    const bytes = disk.files[`journal-00000000000${number}.log`];
    let largest = 0;
    for (let at = HEADER_BYTES; at < bytes.length; at += FRAME_HEADER_BYTES + bytes.readUInt32LE(at)) {
      largest = Math.max(largest, bytes.readUInt32LE(at));
    }
    t.ok(bytes.length > 500_000 && largest < 66_000, `${largest} of ${bytes.length} bytes`);
  }
});
