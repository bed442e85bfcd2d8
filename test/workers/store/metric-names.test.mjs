import t from 'tap';
import { parseMapping } from '../../../protocol/mapping/parser.ts';
import { parseRelabelFile } from '../../../protocol/relabel/parser.ts';
import { Epochs } from '../../../workers/store/epochs.ts';
import { makeCoordinator, makeMemory, makeWorker, shown } from '../../support/worker.mjs';

const MAPPING = `mappings:
- {match: pool.procs, match_metric_type: counter, name: procs, counter_type: gauge}
- {match: old.hits, name: old_hits}`;
const RULES = '- {source_labels: [__name__], regex: old_(.*), target_label: __name__}';

t.test('after a reload, a stray line does not evict a metric that the rules still make', async (t) => {
  const { config } = parseMapping(MAPPING, 'mapping.yml');
  const labelRules = { rules: parseRelabelFile(RULES, 'relabel.yml').rules, droppedLabels: [] };
  const memory = makeMemory();
  const epochs = new Epochs(memory);
  const worker = makeWorker(memory, 0, { takeMapping: () => ({ config, labelRules, version: epochs.mappingVersion }) });
  const coordinator = makeCoordinator(memory);
  epochs.mappingVersion = 2;
  worker.send('pool.procs:2|c\nold.hits:3|c');
  epochs.mappingVersion = 3;
  worker.send('procs:1|ms\nhits:1|g');
  await coordinator.sweep();
  t.strictSame(shown(coordinator), { procs: 2, hits: 3 });
});
