import t from 'tap';
import { Evidence } from '../../../daemon/meters/evidence/evidence.ts';
import { SampleRecords } from '../../../daemon/meters/evidence/sample-records.ts';
import { SampleStore } from '../../../daemon/meters/evidence/sample-store.ts';
import { samplesRoute } from '../../../daemon/web/samples-route.ts';
import { RecordReader } from '../../../protocol/journal/records.ts';
import { LogInput } from '../../../workers/ingest/log-input.ts';
import { Stat } from '../../../workers/store/stats.ts';
import { NEEDS_SCANNER } from '../../support/scanner.mjs';
import { makeCoordinator, makeMemory, makeWorker } from '../../support/worker.mjs';

const SAMPLE_BYTES = 512 * 1024;

function setUp(options) {
  const memory = makeMemory();
  const coordinator = makeCoordinator(memory);
  const [logged, events] = [[], []];
  const log = { info() {}, warn: (_, message) => logged.push(message) };
  const settings = { apiLabel: 'api', keepsSamples: true, keepsMessages: false };
  const evidence = new Evidence(coordinator, coordinator.slotView, settings, { forSamples: SAMPLE_BYTES }, log);
  const onSamples = (message) => {
    events.push(...message.events);
    evidence.add(message.events, message.missed);
  };
  const worker = makeWorker(memory, 0, { onSamples, ...options });
  /** Sends the lines within one of the worker's seconds, and returns the events that it has taken. */
  const second = (lines, logInput) => {
    worker.send(lines, logInput);
    worker.context.witness.endSecond();
    return events.splice(0);
  };
  return { coordinator, evidence, worker, second, logged, events };
}

const times = (count, lineOf) => Array.from({ length: count }, (_, i) => lineOf(i)).join('\n');
const event = (api, id, labels) => JSON.stringify({ api, error: 'E', trace_id: id, labels });

for (const [path, options, needs] of [
  ['scanner', {}, NEEDS_SCANNER],
  ['parser', { scanner: undefined }, {}],
]) {
  const pino = (id) => JSON.stringify({ req: { method: 'GET', url: '/a' }, res: { statusCode: 500 }, trace_id: id });
  for (const [input, lineOf, format] of [
    ['JSON', (id) => event('a', id)],
    ['StatsD', () => 'api_events_total:1|c|#api:a,error:E'],
    ['StatsD with an ignored tag', () => 'api_events_total:1|c|#api:a,error:E,bare'],
    ['a log', pino, 'pino'],
  ]) {
    t.test(`a flood of ${input} through the ${path} gives few samples, until its meter is woken`, needs, async (t) => {
      const { evidence, second, worker } = setUp(options);
      const log = format && new LogInput(format);
      t.equal(
        second(
          times(1000, (i) => lineOf(`a${i}`)),
          log,
        ).length,
        20,
      );
      t.strictSame(
        second(
          times(1000, (i) => lineOf(`b${i}`)),
          log,
        ),
        [],
      );
      evidence.tick(performance.now());
      const parsed = worker.context.stats.total(Stat.Parsed);
      t.has(second(lineOf('c'), log), [{ count: 1, traceId: input.includes('StatsD') ? '' : 'c' }]);
      t.equal(worker.context.stats.total(Stat.Parsed) - parsed, path === 'scanner' ? 0 : 1);
    });
  }
}

t.test('a batch gives its samples only once it has counted', async (t) => {
  const { worker, events } = setUp();
  const { stats, rejects, witness } = worker.context;
  const lines = times(1000, (i) => event('a', `t${i}`));
  worker.batch(lines).account(false, stats, rejects, () => 'refused');
  witness.flush();
  t.strictSame(events, []);
  worker.batch(lines).account(true, stats, rejects, () => 'counted');
  t.strictSame(
    events.map(({ sender, traceId }) => [sender, traceId]),
    [['counted', 't0']],
  );
});

t.test('a new error is sampled amid a flood of new labels, and every bound is told', async (t) => {
  const { evidence, second, logged } = setUp();
  const taken = second(`${times(6000, (i) => event('noisy', 't', { user: i }))}\n${event('rare', 'r')}`);
  t.equal(taken.length, 502);
  t.equal(taken.at(-1).traceId, 'r');
  t.strictSame(logged, []);
  t.equal(second(times(6000, (i) => event(`api${i}`, 't'))).length, 5000);
  t.match(logged, [/some got no sample/, /lack of memory/]);
  t.ok(evidence.samples.bytes <= SAMPLE_BYTES);
  t.ok(evidence.samples.byPair.has('["api4999","E"]'), 'the latest stay');
});

t.test('an exemplar is pushed once, and samples are for trusted readers', async (t) => {
  const { coordinator, evidence, second } = setUp();
  second(event('a', 'one'));
  await coordinator.sweep();
  const [ref] = coordinator.series.list().refs;
  const { exemplars } = evidence;
  t.strictSame(
    [exemplars.takeUnpushed(ref).traceId, exemplars.takeUnpushed(ref), exemplars.of(ref).traceId],
    ['one', undefined, 'one'],
  );
  await t.rejects(samplesRoute(coordinator, evidence).serve({ isTrusted: false }), {
    status: 403,
    code: 'untrusted_reader',
  });
});

t.test('the first and the latest four are kept, and both a segment and a checkpoint hold just those', async (t) => {
  const store = new SampleStore();
  const segment = () => {
    const lists = [];
    return {
      records: (_, bytes) => lists.push(Buffer.from(bytes)),
      endLongFrame() {},
      readRecords(_, visit) {
        for (const reader = new RecordReader(Buffer.concat(lists)); reader.next();) visit(reader);
      },
    };
  };
  const [live, checkpoint] = [segment(), segment()];
  for (let second = 0; second < 100; second++) {
    store.offer('key', { timeMs: 1000 * second, labelText: 'a="é"', sender: '', traceId: `t${second}`, message: '' });
    if (second % 33 === 0) Array.from(store.writeChanges(live));
  }
  Array.from(store.copyTo(checkpoint));
  const kept = store.byPair.get('key');
  t.strictSame(
    kept.map(({ traceId }) => traceId),
    ['t0', 't60', 't70', 't80', 't90'],
  );
  t.strictSame([SampleRecords.read(live), SampleRecords.read(checkpoint)], [kept, kept]);
  store.removePair('key');
  Array.from(store.writeChanges(live));
  t.strictSame([store.bytes, SampleRecords.read(live)], [0, []]);
});
