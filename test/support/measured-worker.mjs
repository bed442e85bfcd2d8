// Tells by counts, never by time, whether a load stays on the fast path.
import { Epochs } from '../../workers/store/epochs.ts';
import { Stat } from '../../workers/store/stats.ts';
import { seededScanner } from './scanner.mjs';
import { LINE_OPTIONS, makeCoordinator, makeMemory, makeWorker, removeAll } from './worker.mjs';

/** A worker with a scanner whose hashes come from `seed`. `mapping` is a parsed one. */
export function measuredWorker({ limits, mapping, logRules, seed = 1, lines = LINE_OPTIONS } = {}) {
  const [memory, scanner] = [makeMemory(limits), seededScanner(seed)];
  const epochs = new Epochs(memory);
  const takeMapping = () => ({ config: mapping, ...logRules, version: epochs.mappingVersion });
  const [worker, coordinator] = [
    makeWorker(memory, 0, { scanner, lines, mapping, logRules, takeMapping }),
    makeCoordinator(memory),
  ];
  const { stats, table } = worker.context;
  return {
    ...worker,
    scanner,
    coordinator,
    budget: table.budget,
    removeAll: () => coordinator.sweep().then(() => removeAll(coordinator)),
    /** Removes all series and reloads the mapping, which empties the tables. It is quicker than making a new worker. */
    async startAnew() {
      await this.removeAll();
      epochs.mappingVersion = Math.max(epochs.mappingVersion, 1) + 1;
    },
    total: (stat) => stats.total(stat),
    /** Sends `lineOf(0)` to `lineOf(count - 1)`, and returns the share of them that went through the plain parser. */
    parsedShare(count, lineOf, deliver = worker.send) {
      const before = stats.total(Stat.Parsed);
      for (let first = 0; first < count; first += 100) {
        deliver(Array.from({ length: Math.min(100, count - first) }, (_, i) => lineOf(first + i)).join('\n'));
      }
      return (stats.total(Stat.Parsed) - before) / count;
    },
  };
}
