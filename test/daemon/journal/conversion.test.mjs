import { readFileSync } from 'node:fs';
import t from 'tap';
import { recoverSegment } from '../../../daemon/journal/segments.ts';
import { FaultyDisk } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { seededRandom } from '../../support/random.mjs';
import { makeScanner } from '../../support/scanner.mjs';

const NAME = 'journal-000000000002.log';
const OLD = readFileSync(new URL(`../../fixtures/format-1/${NAME}`, import.meta.url));
const OPTIONS = { scanner: makeScanner(), limits: { maxSeries: 100, maxMemoryBytes: 1 << 20 } };

async function contentsOf(disk) {
  const { version, snapshot } = await recoverSegment(disk.mount());
  const series = Array.from(snapshot.series(), ({ metric, totals, bins }) => {
    return String([snapshot.metric(metric).name, totals, bins]);
  });
  return { version, stored: [series.sort(), [...snapshot.producers.keys()]] };
}

const { stored } = await contentsOf(new FaultyDisk(undefined, { [NAME]: OLD }));

t.test(
  'a power cut at any step of the first start on format 1 leaves all of it, in one format or the other',
  async (t) => {
    const versions = [];
    for (let step = 0, isWhole = false; !isWhole; step++) {
      const disk = new FaultyDisk(seededRandom(step + 1), { [NAME]: OLD });
      let calls = 0;
      isWhole = await new Promise((end) => {
        const mounted = disk.mount(() => calls++ >= step && new Promise(() => end(false)));
        void openJournaled(mounted, OPTIONS).then(({ journal }) => journal.settle().then(() => end(true)));
      });
      if (isWhole) t.notOk(disk.files[NAME], 'the old file goes in the end');
      disk.cutPower();
      const contents = await contentsOf(disk);
      t.same(contents.stored, stored, `step ${step}`);
      versions.push(contents.version);
    }
    t.same([versions[0], versions.at(-1)], [1, 2]);
  },
);

t.test('without room to convert, nothing is added to the old file, until there is room', async (t) => {
  const disk = new FaultyDisk(undefined, { [NAME]: OLD });
  disk.capacityBytes = OLD.length + 200;
  const { coordinator, clock, post, shown } = await openJournaled(disk.mount(), OPTIONS);
  t.has([await post('a:1|c'), shown()], [{ outcome: 'journal_unavailable' }, { temperature: -2.5 }]);
  t.same(disk.files[NAME], OLD);
  disk.capacityBytes = Infinity;
  clock.advance(1000);
  await coordinator.sweep();
  t.same(await contentsOf(disk), { version: 2, stored });
});
