import { createSocket } from 'node:dgram';
import t from 'tap';
import { Listeners } from '../../../daemon/supervisor/listeners.ts';
import { NativeSockets } from '../../../daemon/supervisor/native-sockets.ts';
import { pausesFor } from '../../../daemon/series/pacing.ts';
import { loadLibc } from '../../../workers/net/libc.ts';
import { needsThat } from '../../support/programs.mjs';

t.test('a pause lasts while there is a backlog, until the budget is spent', async (t) => {
  let [nowMs, backlogUntilMs] = [0, 0];
  t.capture(performance, 'now', () => nowMs);
  // Each look at the backlog that finds one is a millisecond.
  const pause = pausesFor(() => nowMs < backlogUntilMs && ++nowMs > 0, 30);
  const lengthMs = async () => {
    const fromMs = nowMs;
    await pause();
    return nowMs - fromMs;
  };
  t.equal(await lengthMs(), 0, 'no backlog, no wait');
  backlogUntilMs = 3;
  t.equal(await lengthMs(), 3);
  backlogUntilMs = Infinity;
  t.equal(await lengthMs(), 20, 'a backlog that stays does not stop the job');
  t.equal(await lengthMs(), 7, 'the rest of the budget');
  t.equal(await lengthMs(), 1, 'and then only a look');
});

t.test('datagrams that nobody reads are a backlog', needsThat(process.platform === 'linux', 'Linux'), async (t) => {
  const native = new NativeSockets(loadLibc());
  const udp = { host: '127.0.0.1', port: 0 };
  const listeners = new Listeners(
    {
      workers: 2,
      'statsd.listen-udp': udp,
      'statsd.listen-unixgram': '',
      'statsd.listen-unixstream': '',
      'logs.listen': [],
    },
    native,
  );
  await listeners.open([]);
  const { port, sockets } = listeners.of.udp;
  const sender = createSocket('udp4');
  t.teardown(() => sender.close());
  t.teardown(() => sockets.forEach(({ fd }) => native.close(fd)));
  const fullest = () => Math.max(...sockets.map(({ fd }) => native.fullness(fd)));

  t.equal(fullest(), 0);
  for (let sent = 0; sent < 100_000 && !listeners.hasBacklog(); sent++) {
    await new Promise((resolve) => sender.send(Buffer.alloc(1000), port, udp.host, resolve));
  }
  t.ok(listeners.hasBacklog());
  t.ok(fullest() > 0.2 && fullest() < 0.5, 'long before one is dropped');
  listeners.beginStop();
  t.notOk(listeners.hasBacklog(), 'but not at a stop, where the last push must not wait for it');
});
