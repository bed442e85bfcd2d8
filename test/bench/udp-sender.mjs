import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { readBufferBytes, udpPort } from './kernel.mjs';
import { native } from './native.mjs';

const DRAIN_TIMEOUT_MS = 60_000;
/** The kernel doubles the buffer that it grants, and charges a full datagram less than twice this. */
const DATAGRAM_BYTES = 2048;
const UNPACED = 1e12;

async function replay(peer, load, first, count, packetsPerSecond, maxSeconds) {
  const droppedBefore = udpPort(peer.udpPort).dropped;
  const args = [load.file, peer.udpPort, first, count, packetsPerSecond, maxSeconds, load.sockets].map(String);
  const [packets, sendSeconds] = (await promisify(execFile)(native('sender'), args)).stdout.split(' ').map(Number);
  const sentAt = performance.now();
  while (udpPort(peer.udpPort).queuedBytes > 0) {
    if (performance.now() - sentAt > DRAIN_TIMEOUT_MS) throw new Error(`${peer.name} has stopped reading`);
    await sleep(2);
  }
  const seconds = sendSeconds + (performance.now() - sentAt) / 1000;
  const dropped = udpPort(peer.udpPort).dropped - droppedBefore;
  return peer.expect({ ...load.tally(first, packets), dropped, sendSeconds, seconds }, load.variance);
}

/**
 * Offers `eventsPerSecond`, which may be Infinity, for `seconds`, and waits until the peer has read them. Returns
 * what was sent, the datagrams that the kernel dropped, and the `seconds` until the last was read.
 */
export function sendUdp(peer, load, eventsPerSecond, seconds) {
  const packetsPerSecond = Math.min(UNPACED, eventsPerSecond / load.eventsPerPacket);
  const graceSeconds = packetsPerSecond === UNPACED ? 0 : 0.05;
  return replay(peer, load, 0, Math.round(packetsPerSecond * seconds), packetsPerSecond, seconds + graceSeconds);
}

/** Sends each packet of `load` once, in bursts that the peer's receive buffer holds, however slow the peer is. */
export async function deliverUdp(peer, load) {
  const burst = Math.floor(readBufferBytes() / DATAGRAM_BYTES);
  for (let first = 0; first < load.packets.length; first += burst)
    await replay(peer, load, first, Math.min(burst, load.packets.length - first), UNPACED, 10);
}
