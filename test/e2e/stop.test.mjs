import { once } from 'node:events';
import { connect } from 'node:net';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { notifySocket } from '../support/notify-socket.mjs';
import { needs } from '../support/programs.mjs';
import { until } from '../support/until.mjs';

t.test('SIGHUP during a stop starts no reload', needs('python3'), async (t) => {
  const systemd = await notifySocket(t);
  const daemon = await startDaemon(t, [], { env: { NOTIFY_SOCKET: systemd.path } });
  // The stop waits for a request whose body has not come yet.
  const socket = connect(daemon.httpPort, '127.0.0.1').on('error', () => {});
  t.teardown(() => socket.destroy());
  socket.write('POST /v1/events HTTP/1.1\r\nHost: a\r\nContent-Length: 8\r\nExpect: 100-continue\r\n\r\n');
  await once(socket, 'data');
  daemon.process.kill('SIGTERM');
  await until(() => systemd.count('STOPPING=1'));
  daemon.process.kill('SIGHUP');
  await until(() => /reloaded the|reload was ignored/.test(daemon.log));
  socket.write('hits:1|c');
  t.equal(await daemon.exited, 0);
  t.notMatch(daemon.log, 'reloaded the');
  t.same([systemd.count('READY=1'), systemd.count('RELOADING=1')], [1, 0]);
});
