import { deepStrictEqual, strictEqual } from 'node:assert';
import { lineGenerator } from './line-generator.mjs';
import { SlowCounter } from './slow-counter.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from './worker.mjs';

// One worker serves all seeds, so its scanner's tables are full of lines whose series were removed.
const memory = makeMemory();
const [worker, coordinator] = [makeWorker(memory), makeCoordinator(memory)];

/**
 * Gives the lines of one seed to the real pipeline and to the slow counter, and throws if they disagree. Odd seeds
 * go the way of datagrams, even ones that of acknowledged batches. Returns how many lines were counted.
 */
export async function checkAgreement(seed, datagrams = 150) {
  const [slow, generator] = [new SlowCounter(), lineGenerator(seed)];
  let lines = 0;
  let refused = 0;
  worker.context.rejects.add = () => refused++;
  for (let i = 0; i < datagrams; i++) {
    const bytes = i % 10 === 9 ? generator.noise() : generator.datagram();
    slow.add(bytes);
    if (seed % 2 === 1) lines += worker.send(bytes);
    else {
      const batch = worker.batch(bytes);
      [lines, refused] = [lines + batch.lines, refused + batch.rejected];
      await coordinator.submit({ type: 'batch', changes: batch.changes, isRefused: false });
    }
    strictEqual(refused, slow.refused, `seed ${seed}: refusals differ in ${JSON.stringify(bytes.toString('latin1'))}`);
  }
  await coordinator.sweep();
  const real = shown(coordinator);
  await removeAll(coordinator);
  deepStrictEqual(Object.keys(real).sort(), Object.keys(slow.samples).sort());
  for (const [key, value] of Object.entries(slow.samples)) {
    // A batch sums its counters first, which rounds in another order.
    const slack = seed % 2 === 1 ? 0 : 1e-12 * Math.abs(value);
    const isRight =
      Math.abs(real[key] - value) <= slack || (/_count(\{|$)/.test(key) && real[key] === Math.floor(value + 1e-6));
    strictEqual(isRight, true, `seed ${seed}: ${key} is ${real[key]}, not ${value}`);
  }
  return lines - refused;
}
