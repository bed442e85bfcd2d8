import t from 'tap';
import { loadMapping } from '../../../daemon/config/mapping-file.ts';
import { textBody } from '../../../daemon/export/scrape-body.ts';
import { AppendBuffer } from '../../../protocol/wire/append-buffer.ts';
import { parseScrape } from '../../support/exposition.mjs';
import { scratch } from '../../support/scratch.mjs';
import { race, startThread } from '../../support/threads.mjs';
import { makeCoordinator, makeMemory } from '../../support/worker.mjs';

t.test('while all workers observe, every scrape agrees with itself and with the one before', async (t) => {
  const folder = scratch({
    'm.yml': 'defaults: {observer_type: histogram, histogram_options: {buckets: [1, 10, 100]}}',
  });
  const { config: mapping } = await loadMapping(`${folder}/m.yml`);
  const memory = makeMemory({ workers: 4 });
  const threads = await Promise.all([0, 1, 2, 3].map((id) => startThread(memory, id, { mapping })));
  t.teardown(() => Promise.all(threads.map(({ thread }) => thread.terminate())));
  const coordinator = makeCoordinator(memory);
  const { series } = coordinator;
  const scrape = async () => {
    await coordinator.sweep();
    const out = AppendBuffer.ofSize(1024);
    Array.from(textBody({ series, listing: series.list(), releasedId: Infinity, ownRows: [] }, out));
    const samples = parseScrape(out.contents().toString());
    return [...['1', '10', '100', '+Inf'].map((le) => samples[`v_bucket{le="${le}"}`] ?? 0), samples.v_count ?? 0];
  };

  const job = { lines: ['v:1|h\nv:5|h|@0.5\nv:50|h\nv:500|h\n'.repeat(50)], times: 2000 };
  let isDone = false;
  const racing = race(threads, () => job).then(() => (isDone = true));
  const faults = [];
  let before = await scrape();
  let moves = 0;
  while (!isDone) {
    const now = await scrape();
    const isSound = now[3] === now[4] && now.every((count, i) => count >= before[i] && count >= (now[i - 1] ?? 0));
    if (!isSound) faults.push({ before, now });
    moves += now[4] > before[4];
    before = now;
  }
  await racing;
  t.strictSame(faults, []);
  t.ok(moves > 1, `${moves} scrapes saw it move`);
  t.strictSame(await scrape(), [400_000, 1_200_000, 1_600_000, 2_000_000, 2_000_000]);
  t.equal(series.row(series.list().refs[0]).observed.native.count, 2_000_000);
});
