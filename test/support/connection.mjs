import { once } from 'node:events';
import { connect } from 'node:net';

/**
 * A TCP connection to loopback that has sent `data`, and is closed when the test `t` ends. Unless `paused`, it
 * gathers what arrives in `received`. `ended` resolves to that text when it closes, cleanly or not.
 */
export async function openConnection(t, port, data, { paused = false } = {}) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  t.teardown(() => socket.destroy());
  socket.received = '';
  socket.ended = new Promise((resolve) => socket.on('close', () => resolve(socket.received)));
  socket.on('data', (chunk) => (socket.received += chunk.toString('latin1')));
  if (paused) socket.pause();
  await once(socket, 'connect').catch(() => {});
  if (data) socket.write(data);
  return socket;
}

/** The head of a request to `/v1/events` that promises `length` bytes. */
export const postHead = (length) => `POST /v1/events HTTP/1.1\r\nHost: test\r\nContent-Length: ${length}\r\n\r\n`;
export const getHead = (path) => `GET ${path} HTTP/1.1\r\nHost: test\r\n\r\n`;
