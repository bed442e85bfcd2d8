// Real threads that feed lines to workers' pipelines. This file is also what each of them runs.
import { once } from 'node:events';
import { isMainThread, parentPort, workerData } from 'node:worker_threads';
import { sourceThread } from './source.mjs';

/** Starts a thread as worker `id`. */
export async function startThread(memory, id, options = {}) {
  const thread = sourceThread(new URL(import.meta.url), { memory, id, options });
  await once(thread, 'message');
  return {
    thread,
    /** Sends `lines`, `times` over, with the round in place of each `$`. Resolves with the reasons of its last refusals. */
    async send(job) {
      thread.postMessage(job);
      return (await once(thread, 'message'))[0];
    },
  };
}

/** Lets all threads start at the same moment. `jobOf(id)` gives each its `{ lines, times }`. */
export async function race(threads, jobOf) {
  const gate = new Int32Array(new SharedArrayBuffer(8));
  const done = threads.map((each, id) => each.send({ ...jobOf(id), gate }));
  while (Atomics.load(gate, 1) < threads.length) await new Promise(setImmediate);
  Atomics.store(gate, 0, 1);
  Atomics.notify(gate, 0);
  return (await Promise.all(done)).flat();
}

if (!isMainThread) {
  const { makeWorker } = await import('./worker.mjs');
  const worker = makeWorker(workerData.memory, workerData.id, workerData.options);
  parentPort.on('message', ({ lines, times = 1, gate }) => {
    const datagrams = lines.map((line) => Buffer.from(line));
    if (gate) Atomics.add(gate, 1, 1);
    if (gate) Atomics.wait(gate, 0, 0);
    for (let round = 0; round < times; round++) {
      for (const datagram of datagrams)
        worker.send(datagram.includes('$') ? String(datagram).replaceAll('$', round) : datagram);
    }
    worker.context.rejects.flush();
    parentPort.postMessage(worker.rejects.splice(0).map(({ reason }) => reason));
  });
  parentPort.postMessage('ready');
}
