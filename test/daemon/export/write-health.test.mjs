import t from 'tap';
import { WriteHealth } from '../../../daemon/export/remote-write/write-health.ts';
import { WriteStats } from '../../../daemon/export/remote-write/write-stats.ts';
import { Health } from '../../../daemon/telemetry/health.ts';
import { ManualClock } from '../../support/manual-clock.mjs';
import { startReceiver } from '../../support/receiver.mjs';
import { Source, startWriter } from '../../support/remote-writer.mjs';
import { until } from '../../support/until.mjs';

const ACCEPTED = { outcome: 'accepted', status: 204 };

function setUp() {
  const clock = new ManualClock();
  const judge = new WriteHealth({ intervalMs: 15_000, maxQueueBytes: 1000, maxAgeMs: 1_800_000 });
  const [queue, stats] = [{ sizeBytes: 0, ageMs: 0, stuckForMs: 0 }, new WriteStats()];
  const check = judge.check(new Health(clock), queue, stats);
  return { clock, judge, queue, stats, check, codes: () => check().map(({ code }) => code) };
}

t.test('a failure that a retry mends is no problem', async (t) => {
  const { judge, queue, check, codes } = setUp();
  judge.note({ outcome: 'retry', status: 503, reason: 'HTTP 503: later' }, 0);
  t.same(codes(), []);
  queue.stuckForMs = 5000;
  t.match(check(), [{ code: 'remote_write_failing', message: /HTTP 503.* wait in memory/, detail: 'later' }]);
  judge.note(ACCEPTED, 0);
  t.same(codes(), []);
});

t.test('a receiver that refuses a part of each push stays reported until it takes a whole one', async (t) => {
  const { judge, codes } = setUp();
  judge.note({ outcome: 'refused', status: 400, reason: 'HTTP 400: out of order' }, 100);
  for (const queuedAtMs of [200, 15_000, 15_200]) judge.note(ACCEPTED, queuedAtMs);
  t.same(codes(), ['remote_write_failing']);
  judge.note(ACCEPTED, 30_000);
  t.same(codes(), []);
});

t.test('a full queue is a problem only if it outlasts its push', async (t) => {
  const { clock, queue, stats, check, codes } = setUp();
  Object.assign(queue, { sizeBytes: 900, ageMs: 3000 });
  stats.skippedPushes++;
  t.same(codes(), []);
  queue.ageMs = 20_000;
  t.match(check(), [{ code: 'remote_write_behind', message: 'is 20s behind, and its queue is 90% full' }]);
  Object.assign(queue, { sizeBytes: 0, ageMs: 0 });
  stats.skippedPushes++;
  stats.droppedSamples.queue_full++;
  t.same(codes(), ['remote_write_behind', 'remote_write_dropping']);
  clock.advance(65_000);
  t.same(codes(), []);
});

t.test('a real writer reports a queue that grows old, and is then dropped', async (t) => {
  const receiver = await startReceiver(t);
  receiver.answer = () => [500];
  const source = new Source({ id: 1, name: 'a', labels: [], shape: { kind: 'counter' }, value: 1 });
  const config = { queue_config: { sample_age_limit: '500ms' } };
  const { writer } = await startWriter(t, receiver.url, source, { config });
  const check = writer.healthCheck(new Health());
  const seen = new Set();
  await until(() => (check().forEach(({ code }) => seen.add(code)), seen.size === 3));
  t.same([...seen].sort(), ['remote_write_behind', 'remote_write_dropping', 'remote_write_failing']);
});
