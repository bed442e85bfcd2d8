// Fills the largest tables that a worker can have with the smallest entries, which is when an index is at its largest.
import { ok, strictEqual } from 'node:assert';
import { parseMapping } from '../../protocol/mapping/parser.ts';
import { Stat } from '../../workers/store/stats.ts';
import { measuredWorker } from '../support/measured-worker.mjs';
import { shown } from '../support/worker.mjs';

const { config: mapping } = parseMapping('mappings: [{match: noise.*, name: noise, action: drop}]', 'mapping.yml');
const [SIDE, KEPT] = [1500, 200];

/** Throws if the tables trap, or if other series are miscounted meanwhile. It takes some seconds. */
export async function checkLargestTables(seed) {
  const { send, total, coordinator } = measuredWorker({ mapping, seed, limits: { maxMemoryBytes: 256 << 20 } });
  const kept = Array.from({ length: KEPT }, (_, id) => `kept:${id}|c|#id:${id}\n`).join('');
  const noiseOf = (name) =>
    Buffer.from(Array.from({ length: SIDE }, (_, tag) => `noise.n${name}:1|c|#k:${tag}\n`).join(''));
  const oldest = noiseOf(0);
  let rounds = 0;
  for (; rounds < SIDE && total(Stat.ScanResets) === 0; rounds++) {
    const noise = noiseOf(rounds);
    for (let repeat = 0; repeat < 5; repeat++) send(noise);
    // An index that outgrows its area would damage the oldest entries first.
    send(oldest);
    send(kept);
  }
  await coordinator.sweep();
  const samples = shown(coordinator);
  for (let id = 0; id < KEPT; id++) strictEqual(samples[`kept{id="${id}"}`], id * rounds);
  strictEqual(total(Stat.DroppedByRule), 6 * SIDE * rounds);
  ok(total(Stat.ScanResets) > 0, 'the tables never filled');
}
