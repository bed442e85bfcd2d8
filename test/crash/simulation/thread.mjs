// Runs schedules, and posts the faults that happened in each. It has a thread of its own, because it replaces globals
// and because the collector would otherwise walk through tap's heap at every restart.
import crypto from 'node:crypto';
import { parentPort, workerData } from 'node:worker_threads';
import { seededRandom } from '../../support/random.mjs';
import { makeScanner } from '../../support/scanner.mjs';
import { World } from './world.mjs';

// One worker lives at a time, so all share one scanner, which takes longer to make than a whole schedule to run.
const scanner = makeScanner();
Date.now = () => 1_800_000_000_000;

const schedules = [];
for (const seed of workerData) {
  const random = seededRandom(seed);
  const faults = [];
  // So that salts and generations follow the seed too.
  crypto.randomInt = (low, high) => (high ? low : 0) + Math.floor(random() * (high ? high - low : low));
  try {
    await new World(random, (fault) => faults.push(fault), seed % 500 === 250, scanner).run();
  } catch (cause) {
    throw new Error(`SIMULATION_SEED=${seed}: ${cause.message}`, { cause });
  }
  schedules.push(faults);
}
parentPort.postMessage(schedules);
