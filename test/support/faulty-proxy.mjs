import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * An HTTP proxy to a port on loopback. `choose(request)`, which may be async, names what happens to each request:
 * - `pass`, or `delay`: passes it on, at once or a little later.
 * - `reset`: resets the connection and passes nothing on. `dropRequest` says nothing at all.
 * - `resetReply`, `cutReply`, `dropReply`: passes it on, then resets, sends half of the reply, or says nothing.
 * - `late`: resets, and passes it on later, when its sender has moved on.
 */
export async function startFaultyProxy(t, port, choose) {
  const seen = {};
  const forward = async ({ method, url, headers }, body) => {
    const outgoing = request({ host: '127.0.0.1', port, method, path: url, headers, agent: false });
    const [reply] = await once(outgoing.on('error', () => {}).end(body), 'response');
    return { status: reply.statusCode, headers: reply.headers, body: await buffer(reply) };
  };
  const serve = async (incoming, reply) => {
    const { socket } = incoming;
    const body = await buffer(incoming);
    const fault = await choose(incoming);
    seen[fault] = (seen[fault] ?? 0) + 1;
    if (fault === 'reset' || fault === 'late') reset(socket);
    if (fault === 'reset' || fault === 'dropRequest') return;
    if (fault === 'delay' || fault === 'late') await sleep(fault === 'late' ? 200 : 30);
    const answer = await forward(incoming, body);
    if (fault === 'resetReply') reset(socket);
    if (fault === 'resetReply' || fault === 'dropReply' || fault === 'late') return;
    const headers = { 'content-length': answer.body.length, 'retry-after': answer.headers['retry-after'] ?? 0 };
    reply.writeHead(answer.status, headers);
    if (fault === 'cutReply') reply.write(answer.body.subarray(0, answer.body.length >> 1), () => socket.destroy());
    else reply.end(answer.body);
  };
  const server = createServer((incoming, reply) => serve(incoming, reply).catch(() => reply.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, seen };
}

/** To reset a socket that is already shutting down leaks its handle, and Node then never exits. */
function reset(socket) {
  if (socket.writable) socket.resetAndDestroy();
  else socket.destroy();
}
