import t from 'tap';
import { StreamDaemon } from '../../support/stream-daemon.mjs';

const DELTA = { name: 'x', isDelta: true, value: 1 };
const outcomesOf = async (...replies) => (await Promise.all(replies)).map(({ outcome }) => outcome);

t.test('a repeat counts nothing for 10 minutes of uptime, through a crash', async (t) => {
  const daemon = await StreamDaemon.start(t);
  const post = (digest) => daemon.post(DELTA, digest);
  t.same(await outcomesOf(post('a'), post('a'), post('b')), ['done', 'duplicate', 'done']);
  await daemon.restart({ downSeconds: 3600, crashes: true });
  daemon.wait(599);
  t.same(await outcomesOf(post('a')), ['duplicate']);
  daemon.wait(1);
  t.same(await outcomesOf(post('a')), ['done']);
  t.same([await daemon.shown(), daemon.figures.digests], [{ x: 3 }, 1]);
});

t.test('a repeat shares the fate of an original that cannot be written', async (t) => {
  const daemon = await StreamDaemon.start(t);
  const replies = [daemon.postInVain(DELTA, 'a'), daemon.post(DELTA, 'a')];
  t.same(await outcomesOf(...replies), ['journal_unavailable', 'journal_unavailable']);
  t.same([await outcomesOf(daemon.post(DELTA, 'a')), await daemon.shown()], [['done'], { x: 1 }]);
});

t.test('the newest 100,000 are kept, also after a restart', async (t) => {
  const daemon = await StreamDaemon.start(t);
  const changes = new Float64Array(0);
  const post = (number) => {
    const digest = new Uint8Array(Int32Array.of(number, 0, 0, 0).buffer);
    return daemon.process.coordinator.submit({ type: 'batch', changes, digest, isRefused: false });
  };
  await Promise.all(Array.from({ length: 100_010 }, (_, number) => post(number)));
  t.has(daemon.figures, { digests: 100_000, evictedDigests: 10 });
  await daemon.restart();
  t.same(await outcomesOf(post(10), post(100_009), post(9)), ['duplicate', 'duplicate', 'done']);
});
