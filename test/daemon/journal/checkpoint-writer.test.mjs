import t from 'tap';
import { writeCheckpoint } from '../../../daemon/journal/checkpoint-writer.ts';
import { recoverSegment } from '../../../daemon/journal/segments.ts';
import { FaultyDisk } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';

/** All that a snapshot holds, as plain data. */
const contentsOf = (snapshot) => ({
  clockSeconds: snapshot.clockSeconds,
  producers: [...snapshot.producers],
  series: Array.from(snapshot.series(), ({ metric, labelText, ...rest }) => ({
    ...structuredClone(rest),
    number: undefined,
    metric: snapshot.metric(metric),
    labels: Buffer.from(labelText.contents()).toString(),
  })),
});

t.test('a checkpoint of a snapshot holds the same series, ages and producers, over many frames', async (t) => {
  const disk = new FaultyDisk();
  const { post, join, remove, clock } = await openJournaled(disk.mount());
  await post('gone:1|c\ndepth:-2.5|g\nlatency:0.5|h|@0.3\nwait:7|ms|#note:a"b\\c,städt:ü');
  clock.advance(3000);
  const lines = Array.from({ length: 5000 }, (_, i) => `hits:${i}|c|#n:${i}${'x'.repeat(30)}`).join('\n');
  await post(lines, { id: 'p', generation: await join('p'), sequence: 1 });
  await remove('gone');

  const { snapshot } = await recoverSegment(disk.mount());
  const copy = new FaultyDisk();
  await writeCheckpoint(copy.mount(), snapshot);
  const written = await recoverSegment(copy.mount());
  t.equal(contentsOf(snapshot).series.length, 5003);
  t.ok(written.frames > 3, `${written.frames} frames`);
  t.equal(JSON.stringify(contentsOf(written.snapshot)), JSON.stringify(contentsOf(snapshot)));
});
