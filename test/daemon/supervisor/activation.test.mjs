import t from 'tap';
import { activatedSockets } from '../../../daemon/supervisor/activation.ts';

const NAMES = ['udp', 'tcp', 'http', 'web', 'unixgram'];
const passed = (count, names) => ({ LISTEN_PID: `${process.pid}`, LISTEN_FDS: `${count}`, LISTEN_FDNAMES: names });

t.test('sockets are grouped by name, in any order, and the variables are cleared', async (t) => {
  const env = { ...passed(6, 'web:udp:tcp:udp:unixgram:http'), HOME: '/' };
  t.strictSame(activatedSockets(NAMES, env), { web: [3], udp: [4, 6], tcp: [5], unixgram: [7], http: [8] });
  t.strictSame(env, { HOME: '/' });
});

t.test('sockets that were meant for another process are left alone', async (t) => {
  t.strictSame(activatedSockets(NAMES, {}), {});
  t.strictSame(activatedSockets(NAMES, { ...passed(1, 'udp'), LISTEN_PID: `${process.pid + 1}` }), {});
  t.strictSame(activatedSockets(NAMES, passed(0)), {});
});

t.test('a socket with no usable name is an error that says what to set', async (t) => {
  const message = /descriptor 4 has the name "meterd.socket"; set FileDescriptorName=.* udp, tcp, http, web, unixgram/;
  t.throws(() => activatedSockets(NAMES, passed(2, 'udp:meterd.socket')), { code: 'usage', message });
  t.throws(() => activatedSockets(NAMES, passed(1)), /descriptor 3 has no name/);
  for (const count of ['-1', 'x', '', 1e9]) t.throws(() => activatedSockets(NAMES, passed(count)), /LISTEN_FDS is/);
});
