import t from 'tap';
import { Interpreter } from '../../../protocol/lines/interpreter.ts';
import { makeCoordinator, makeMemory, makeWorker, shown } from '../../support/worker.mjs';

/** A worker on a clock that the test moves. `send` returns how many of its lines had to be parsed. */
function setUp(t) {
  const clock = { nowMs: 0 };
  t.capture(performance, 'now', () => clock.nowMs);
  const { interpret } = Interpreter.prototype;
  let parsed = 0;
  Interpreter.prototype.interpret = function (line) {
    parsed++;
    return interpret.call(this, line);
  };
  t.teardown(() => (Interpreter.prototype.interpret = interpret));
  const memory = makeMemory({ maxMemoryBytes: 128 << 20 });
  const [worker, coordinator] = [makeWorker(memory), makeCoordinator(memory)];
  const expected = {};
  const send = (name, count) => {
    const before = parsed;
    // An ignored field makes each line another key, and a long one, for one of a few series.
    for (let n = 0; n < count; n++) {
      worker.send(`${name}_${n % 7}:${n}|c|pad:${n}${'x'.repeat(2000 + (n % 50))}`);
      expected[`${name}_${n % 7}`] = (expected[`${name}_${n % 7}`] ?? 0) + n;
    }
    return parsed - before;
  };
  const checkTotals = async () => {
    await coordinator.sweep();
    t.strictSame(shown(coordinator), expected, 'every total is exact');
  };
  return { clock, send, checkTotals, fullness: () => worker.context.pipeline.cache.keys.fullness };
}

t.test('lines that come only once take a quarter of the cache at most', async (t) => {
  const { send, checkTotals, fullness } = setUp(t);
  t.equal(send('early', 100), 100);
  t.equal(send('early', 100), 0, 'a small cache keeps a line at once');
  send('once', 10_000);
  t.ok(fullness() > 0.25 && fullness() < 0.26);
  t.ok(send('late', 100) + send('late', 100) > 190, 'a large one waits for it to come again');
  t.ok(send('late', 100) < 10, 'and then keeps it, unless its hash met another');
  await checkTotals();
});

t.test('a full cache keeps the lines that are in use, and gives the room of the others to new ones', async (t) => {
  const { clock, send, checkTotals, fullness } = setUp(t);
  send('silent', 1000);
  send('busy', 1000);
  for (let round = 0; round < 2; round++) send('crowd', 8000);
  t.equal(fullness(), 1);
  t.equal(send('busy', 1000), 0);
  t.strictSame([send('new', 1), send('new', 1), send('new', 1)], [1, 1, 1], 'there is no room at first');

  clock.nowMs += 15_000;
  t.strictSame([send('new', 1), send('new', 1)], [1, 0]);
  t.ok(fullness() < 0.5);
  t.equal(send('busy', 1000), 0, 'no line in use is parsed again');
  t.equal(send('silent', 1000), 1000);
  send('crowd', 8000);
  await checkTotals();
});
