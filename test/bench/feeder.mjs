// A thread that runs the daemon's pipeline on datagrams in memory, for as many seconds as it is told.
import { parentPort, workerData } from 'node:worker_threads';
import { makeWorker } from '../support/worker.mjs';

const PACKETS_PER_CLOCK_READ = 256;
const worker = makeWorker(workerData.memory, workerData.id);
const packets = workerData.packets.map((text) => Buffer.from(text, 'latin1'));

parentPort.on('message', (seconds) => {
  const started = performance.now();
  let sent = 0;
  while (performance.now() - started < seconds * 1000)
    for (let i = 0; i < PACKETS_PER_CLOCK_READ; i++) worker.send(packets[sent++ % packets.length]);
  parentPort.postMessage({ sent, seconds: (performance.now() - started) / 1000 });
});
