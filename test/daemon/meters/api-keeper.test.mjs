import { pino } from 'pino';
import t from 'tap';
import { ApiKeeper } from '../../../daemon/meters/api-keeper.ts';
import { KnownApis } from '../../../workers/store/known-apis.ts';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../../support/worker.mjs';

function setUp() {
  const memory = makeMemory({ workers: 2 });
  const coordinator = makeCoordinator(memory);
  const keeper = new ApiKeeper(coordinator.series, new KnownApis(memory), 'api', pino({ level: 'silent' }));
  const workers = [0, 1].map((id) => makeWorker(memory, id, { scanner: undefined }));
  const write = (request, { context } = workers[0], sink = context.laneSink('udp')) => {
    context.pipeline.enter();
    const counted = context.pipeline.requests.write({ method: 'GET', status: 200, ...request }, sink);
    context.pipeline.leave();
    return counted.samples.isAdmitted;
  };
  return { coordinator, keeper, workers, write };
}

t.test('a service gets 1,000 guessed APIs from all workers, and room again when they are removed', async (t) => {
  const { coordinator, keeper, workers, write } = setUp();
  keeper.start();
  const admitted = Array.from({ length: 1100 }, (_, i) => write({ service: 'a', path: `/p${i}` }, workers[i % 2]));
  t.equal(admitted.filter(Boolean).length, 1000);
  t.ok(write({ service: 'a', path: '/p1', status: 404 }), 'known from the other worker');
  t.notOk(write({ service: 'a', name: 'tick' }));
  t.ok(write({ service: 'a', route: '/named' }));
  t.notOk(write({ service: 'b', path: '/p1', status: 404 }));
  t.ok(write({ service: 'b', path: '/p1099' }));
  await coordinator.sweep();
  t.equal(shown(coordinator)['api_events_total{api="(other)",error="NONE",service="a"}'], 101);
  t.ok(write({ service: 'a', path: '/named', status: 404 }), 'known by its meter');
  t.match(keeper.problems(), [{ code: 'too_many_apis', message: /"a"/ }]);

  await removeAll(coordinator);
  t.same(keeper.problems(), []);
  t.notOk(write({ service: 'a', path: '/p2', status: 404 }));
  t.ok(write({ service: 'a', path: '/p1099' }));
});

t.test('meters from before the start are known, and take room', async (t) => {
  const { coordinator, keeper, workers, write } = setUp();
  for (let i = 0; i < 1000; i++) workers[0].send(`{"api":"GET /p${i}","error":null}`);
  await coordinator.sweep();
  keeper.start();
  t.ok(write({ path: '/p7', status: 404 }));
  t.notOk(write({ path: '/new' }));
});

t.test('an API that never got a meter is forgotten', async (t) => {
  const { coordinator, keeper, workers, write } = setUp();
  write({ path: '/lost' }, workers[0], workers[0].context.batchSink('http'));
  write({ path: '/kept' });
  await coordinator.sweep();
  keeper.sweep();
  keeper.sweep();
  t.same([write({ path: '/lost', status: 404 }), write({ path: '/kept', status: 404 })], [false, true]);
});

t.test('a duration has the weight of its request, and never costs the event', async (t) => {
  const { coordinator, workers, write } = setUp();
  write({ route: '/a', status: 503, weight: 4, durationSeconds: 0.25 });
  write({ route: '/a', status: 503, durationSeconds: Infinity });
  write({ route: '/a', status: 503, durationSeconds: 1, labels: [['le', '1']] });
  workers[1].send('api_duration_seconds:1|h|#api:GET /a');
  await coordinator.sweep();
  t.same(shown(coordinator), {
    'api_events_total{api="GET /a",error="503"}': 5,
    'api_events_total{api="GET /a",error="503",le="1"}': 1,
    'api_duration_seconds_sum{api="GET /a"}': 2,
    'api_duration_seconds_count{api="GET /a"}': 5,
  });
});
