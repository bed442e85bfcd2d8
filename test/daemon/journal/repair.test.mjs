import t from 'tap';
import { readNewestSegment, recoverSegment } from '../../../daemon/journal/segments.ts';
import { repair } from '../../../daemon/journal/repair.ts';
import { FaultyDisk, systemError } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { seededRandom } from '../../support/random.mjs';
import { StreamDaemon } from '../../support/stream-daemon.mjs';

const NAME = 'journal-000000000001.log';
const SAVED = { kept: 2, later: 3 };

const DAMAGED = await (async () => {
  const disk = new FaultyDisk();
  const { post, coordinator } = await openJournaled(disk.mount());
  for (const line of ['kept:1|c', 'lost:1|c', 'kept:1|c\nlost:1|c', 'later:3|c']) await post(line);
  await coordinator.close();
  const bytes = Buffer.from(disk.files[NAME]);
  bytes[bytes.indexOf('lost')] ^= 1;
  return bytes;
})();

async function repairIfDamaged(mounted) {
  const { damage, snapshot } = await readNewestSegment(mounted);
  if (damage.length > 0) await repair(mounted, snapshot);
}

const copiesIn = (disk) => Object.entries(disk.files).filter(([name]) => name.includes('.damaged-'));

t.test('a repair that a crash or an error stops at any step loses nothing, and can be run again', async (t) => {
  const wrong = [];
  let step = 0;
  for (let isWhole = false; !isWhole; step++) {
    for (let seed = 1; seed <= 3; seed++) {
      const disk = new FaultyDisk(seededRandom(step * 4 + seed), { [NAME]: DAMAGED });
      let calls = 0;
      await new Promise((stop) => {
        const fail = () => (seed === 1 ? Promise.reject(systemError('EIO', 'write')) : new Promise(() => stop()));
        repairIfDamaged(disk.mount(() => calls++ === step && fail())).then(stop, stop);
      });
      isWhole = calls <= step;
      disk.cutPower();
      await repairIfDamaged(disk.mount());
      const { snapshot } = await recoverSegment(disk.mount());
      const shown = Object.fromEntries(
        Array.from(snapshot.series(), (each) => [snapshot.metric(each.metric).name, each.totals[0]]),
      );
      const copies = copiesIn(disk).map(([, bytes]) => bytes.equals(DAMAGED));
      if (JSON.stringify([shown, copies]) !== JSON.stringify([SAVED, [true]])) wrong.push({ step, shown, copies });
    }
  }
  t.same(wrong, []);
  t.ok(step > 20, `${step} steps`);
});

t.test('without room for the copy or the checkpoint, the journal stays as it was', async (t) => {
  for (const roomBytes of [10, DAMAGED.length + 10]) {
    const disk = new FaultyDisk(undefined, { [NAME]: DAMAGED });
    disk.capacityBytes = DAMAGED.length + roomBytes;
    await t.rejects(repairIfDamaged(disk.mount()), /^cannot write to memory: ENOSPC.*the journal is as it was$/);
    t.same(
      Object.keys(disk.files).filter((name) => !name.includes('.damaged-')),
      [NAME],
    );
    t.same(disk.files[NAME], DAMAGED);
  }
});

t.test('an older segment that a crash left behind is kept too', async (t) => {
  const disk = new FaultyDisk(undefined, { [NAME]: DAMAGED, 'journal-000000000002.log': Buffer.alloc(0) });
  await repairIfDamaged(disk.mount());
  t.same(
    copiesIn(disk).map(([, bytes]) => bytes),
    [DAMAGED, Buffer.alloc(0)],
  );
});

t.test('a repair keeps streams, digests and what was removed of them', async (t) => {
  const daemon = await StreamDaemon.start(t);
  const start = daemon.now;
  const delta = { name: 'sent', isDelta: true, value: 1 };
  await daemon.post({ name: 'silent', start: start - 1, value: 1 });
  daemon.wait(3700);
  await daemon.shown();
  await daemon.post([delta, { name: 'x', start, value: 5 }, { name: 'level', kind: 'Level', value: 2 }], 'digest');
  await daemon.process.post('lost:1|c');
  await daemon.process.coordinator.close();
  const bytes = Buffer.from(daemon.disk.files[NAME]);
  bytes[bytes.indexOf('lost')] ^= 1;
  const disk = new FaultyDisk(undefined, { [NAME]: bytes });
  await repairIfDamaged(disk.mount());

  const repaired = await StreamDaemon.start(t, {}, disk.files);
  t.has(repaired.figures, { streams: 2, forgotten: 1, digests: 1 });
  t.has(await repaired.post(delta, 'digest'), { outcome: 'duplicate' });
  await repaired.post({ name: 'x', start, time: daemon.now + 1, value: 7 });
  t.same(await repaired.shown(), { silent: 1, sent: 1, x: 7, level: 2 });
});
