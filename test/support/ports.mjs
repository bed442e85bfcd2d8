import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

const taken = new Set();

/**
 * A loopback port that is free for TCP and UDP. It lies below the range that the kernel gives to outgoing
 * connections, so that it stays free while its server restarts.
 */
export async function freePort() {
  for (let tries = 0; tries < 100; tries++) {
    const port = randomInt(10_000, 32_000);
    if (taken.has(port)) continue;
    const probes = [createServer().listen(port, '127.0.0.1'), createSocket('udp4').bind(port, '127.0.0.1')];
    const results = await Promise.allSettled(probes.map((probe) => once(probe, 'listening')));
    await Promise.all(probes.map((probe) => new Promise((resolve) => probe.close(resolve))));
    if (results.some(({ status }) => status === 'rejected')) continue;
    taken.add(port);
    return port;
  }
  throw new Error('no free port');
}
