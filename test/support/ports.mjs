import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

/** `fetch` and browsers refuse some ports, of which 10080 is the highest. */
const FIRST_PORT = 10_081;

const taken = new Set();

/**
 * A loopback port that is free for TCP and UDP. It lies below the range that the kernel gives to outgoing
 * connections, so that it stays free while its server restarts.
 */
export async function freePort() {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(FIRST_PORT, 32_000);
    if (taken.has(port) || !(await reserve(port))) continue;
    const probes = [createServer().listen(port, '127.0.0.1'), createSocket('udp4').bind(port, '127.0.0.1')];
    const results = await Promise.allSettled(probes.map((probe) => once(probe, 'listening')));
    await Promise.all(probes.map((probe) => new Promise((resolve) => probe.close(resolve))));
    if (results.some(({ status }) => status === 'rejected')) continue;
    taken.add(port);
    return port;
  }
  throw new Error('no free port');
}

/**
 * Keeps other test processes from picking `port` while nothing is bound to it. The lock is a name in Linux's abstract
 * socket namespace, which goes with this process.
 */
function reserve(port) {
  if (process.platform !== 'linux') return true;
  const lock = createServer().listen(`\0meterd-test-port-${port}`).unref();
  return once(lock, 'listening').then(
    () => true,
    () => false,
  );
}
