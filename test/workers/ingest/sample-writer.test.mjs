// A reader that the daemon has never heard of gives samples, and must get all that lines get.
import t from 'tap';
import { makeTarget } from '../../../protocol/model/sample.ts';
import { Stat } from '../../../workers/store/stats.ts';
import { makeCoordinator, makeMemory, makeWorker, shown } from '../../support/worker.mjs';

function sample(kind, name, value, labels = {}) {
  const shape = { kind, help: 'From a new reader.', ttlMs: 0, buckets: kind === 'histogram' ? [1] : undefined };
  return { target: makeTarget(name, new Map(Object.entries(labels)), shape, ''), value, weight: 1, isRelative: false };
}

function setUp(limits) {
  const memory = makeMemory(limits);
  const [{ context, send }, coordinator] = [makeWorker(memory), makeCoordinator(memory)];
  const write = (samples, sink = context.laneSink('udp')) => {
    context.pipeline.enter();
    const outcome = context.pipeline.samples.write(samples, sink);
    context.pipeline.leave();
    return outcome;
  };
  return { context, coordinator, send, write, read: () => coordinator.sweep().then(() => shown(coordinator)) };
}

const EACH_KIND = ['counter', 'gauge', 'summary', 'histogram'].map((kind) => sample(kind, kind, 2));
const TWICE = { counter: 4, gauge: 2, summary_sum: 4, summary_count: 2, histogram_sum: 4, histogram_count: 2 };

t.test('samples of every kind count at once, or as a batch once it is committed', async (t) => {
  const { context, coordinator, write, read } = setUp();
  write(EACH_KIND);
  const [before, batch] = [await read(), context.batchSink('http')];
  write(EACH_KIND, batch);
  t.strictSame(await read(), before);
  await coordinator.submit({ type: 'batch', changes: batch.changes });
  t.strictSame(await read(), TWICE);
});

t.test('they share series, limits and overflow with lines', async (t) => {
  const { context, send, write, read } = setUp({ maxSeriesPerMetric: 2 });
  send('hits:1|c|#n:0');
  for (const n of '0123') write([sample('counter', 'hits', 1, { n })]);
  t.strictSame(await read(), { 'hits{n="0"}': 2, 'hits{n="1"}': 1, 'hits{meterd_overflow="true"}': 2 });
  t.equal(context.stats.total(Stat.Overflowed), 2);
});

t.test('the samples of one input count whole or not at all', async (t) => {
  const { send, write, read } = setUp();
  send('taken:1|g');
  t.match(write([sample('counter', 'fine', 1), sample('counter', 'taken', 1)]), { reason: 'conflict' });
  t.strictSame(await read(), { taken: 1 });
});
