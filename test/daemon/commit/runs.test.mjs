// When a series was last written, in Unix time, through restarts and changes of the system's clock.
import t from 'tap';
import { FaultyDisk } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';

const DAY_MS = 86_400_000;
let wallMs = 1000 * DAY_MS;
Date.now = () => wallMs;

async function start(files) {
  const disk = new FaultyDisk(undefined, files);
  const daemon = await openJournaled(disk.mount(), { minSegmentBytes: 1 });
  const { series } = daemon.coordinator;
  return {
    ...daemon,
    disk,
    pass(ms) {
      wallMs += ms;
      daemon.clock.advance(ms);
    },
    lastWrites: () =>
      Object.fromEntries([...series.list().refs].map((ref) => [series.name(ref), daemon.coordinator.lastWriteMs(ref)])),
  };
}

t.test('the time stays the same through restarts and checkpoints, whatever the downtime', async (t) => {
  const wanted = {};
  for (let run = 0, files; run < 6; run++) {
    const daemon = await start(files);
    const startedMs = wallMs;
    // One write in the first second of the run, and one in its last.
    for (const [name, afterMs] of Object.entries({ [`early${run}`]: 100, [`late${run}`]: 7300 + 130 * run })) {
      daemon.pass(afterMs);
      await daemon.post(
        `${name}:1|c\n${Array.from({ length: 200 * run }, (_, i) => `${name}:1|c|#i:${i}`).join('\n')}`,
      );
      wanted[name] = wallMs - ((wallMs - startedMs) % 1000);
    }
    t.strictSame(daemon.lastWrites(), wanted, `run ${run}`);
    await daemon.coordinator.close();
    ({ files } = daemon.disk);
    wallMs += run * DAY_MS + 17;
  }
});

t.test("a system clock that is set moves later writes' times, and not earlier ones", async (t) => {
  const daemon = await start();
  const before = wallMs;
  await daemon.post('before:1|c');
  daemon.pass(5000);
  wallMs -= DAY_MS;
  await daemon.post('after:1|c');
  t.strictSame((await start(daemon.disk.files)).lastWrites(), { before, after: wallMs });
});
