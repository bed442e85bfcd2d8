import t from 'tap';
import { JournalEncoder } from '../../../protocol/journal/encoder.ts';
import { FrameType, sealFrame } from '../../../protocol/journal/frames.ts';
import { replay } from '../../../protocol/journal/replay.ts';

const SALT = 1;
const FILLER_BYTES = 2 ** 24;
const FILLERS = 129;

/** A checkpoint of one series after 2 GiB of long strings. Their zeros take no memory: only the other bytes are kept. */
function largeSegment() {
  const encoder = new JournalEncoder();
  const pieces = [];
  let sizeBytes = 0;
  const add = (bytes, keptBytes = bytes.length) => {
    pieces.push({ position: sizeBytes, bytes: Buffer.from(bytes.subarray(0, keptBytes)) });
    sizeBytes += bytes.length;
  };
  encoder.beginSegment(SALT);
  add(encoder.out.contents());
  // After the frame's header: the clock, and a string's entry with a number of two bytes and a length of four.
  const filler = Buffer.alloc(24 + 8 + FILLER_BYTES);
  for (let sequence = 1; sequence <= FILLERS; sequence++) {
    filler.set([0, 1, (sequence & 127) | 128, sequence >> 7, 128, 128, 128, 8], 24);
    sealFrame(filler, { sequence, synced: 0, type: FrameType.Changes, start: 0, end: filler.length }, SALT);
    add(filler, 32);
  }
  const snapshot = { metricsEnd: 1, seriesEnd: 1, strings: { size: FILLERS } };
  encoder.resumeSegment({ salt: SALT, frames: FILLERS, snapshot });
  encoder.out.length = 0;
  const string = (text) => encoder.string(Buffer.from(text), 0, text.length);
  const [shape, labels] = [string('{"kind":"summary","help":""}'), Buffer.from('zone="far"')];
  const series = encoder.defineSeries(encoder.metric(string('wait'), shape, 0), shape, 0, labels, 0, labels.length);
  encoder.totals(series, 0, [2.5, 7], 0, 2, []);
  encoder.mark(FrameType.CheckpointEnd);
  add(encoder.out.contents());
  const source = {
    sizeBytes,
    largestRead: 0,
    read(target, at) {
      source.largestRead = Math.max(source.largestRead, target.length);
      target.fill(0);
      for (const { position, bytes } of pieces) {
        if (position < at + target.length && position + bytes.length > at)
          bytes.copy(target, Math.max(position - at, 0), Math.max(at - position, 0));
      }
    },
  };
  return source;
}

t.test('a segment of over 2 GiB is read, a frame at a time', async (t) => {
  const source = largeSegment();
  const { snapshot, damage } = replay(source);
  const [{ metric, labelText, totals }] = snapshot.series();
  t.ok(source.sizeBytes > 2 ** 31 && source.largestRead < 2 * FILLER_BYTES);
  t.strictSame(
    [damage, snapshot.metric(metric).name, String(labelText.contents()), totals],
    [[], 'wait', 'zone="far"', [2.5, 7]],
  );
});
