// Takes OTLP requests through a worker and a coordinator in the calling thread, with no sockets and no disk.
import { deepStrictEqual } from 'node:assert';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { parseRelabelFile } from '../../../protocol/relabel/parser.ts';
import { DEFAULT_REQUEST_RULES } from '../../../protocol/request/request.ts';
import { ExportReader } from '../../../workers/ingest/otlp/export-reader.ts';
import { OtlpIntake } from '../../../workers/ingest/otlp/intake.ts';
import { Epochs } from '../../../workers/store/epochs.ts';
import { Stat } from '../../../workers/store/stats.ts';
import { mutated } from '../mutation.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../worker.mjs';
import { otlpGenerator } from './generator.mjs';
import { signalOf } from './requests.mjs';
import { encode } from './schema.mjs';

/** `rules` are as `reload` takes them. */
export function otlpReceiver({ limits, cacheBytes, ...rules } = {}) {
  const memory = makeMemory(limits);
  const epochs = new Epochs(memory);
  let mapping;
  const { context, rejects } = makeWorker(memory, 0, { scanner: undefined, takeMapping: () => mapping });
  const coordinator = makeCoordinator(memory);
  const reader = new ExportReader(context, cacheBytes);
  const intake = new OtlpIntake(context, { requireRoom() {}, ask: (request) => coordinator.submit(request) }, reader);
  const receiver = {
    coordinator,
    reader,
    rejects,
    total: (stat) => context.stats.total(stat),
    reload({ meterSources = [], resourceLabels = [], droppedLabels = [], relabel = '[]', ...requestRules }) {
      mapping = {
        config: NO_MAPPING,
        labelRules: { rules: parseRelabelFile(relabel, 'rules.yml').rules, droppedLabels },
        requestRules: { ...DEFAULT_REQUEST_RULES, ...requestRules },
        otlpRules: { meterSources, resourceLabels },
        version: Math.max(epochs.mappingVersion, 1) + 1,
      };
      epochs.mappingVersion = mapping.version;
    },
    sendBytes: (signal, bytes, encoding = 'protobuf') =>
      intake.take({ signal, encoding, transport: 'http', sender: () => null, readBody: async () => [bytes] }),
    /** Resolves to the partial success, if there is one. */
    send: (request) => receiver.sendBytes(signalOf(request), encode(signalOf(request), request)),
    shown: () => shown(coordinator),
    removeAll: () => removeAll(coordinator),
  };
  receiver.reload(rules);
  return receiver;
}

const RULES = [
  {},
  { hasDurations: true, resourceLabels: ['zone'] },
  { routes: ['/a/7', '/:first/:second'] },
  { routes: ['/a/0123456789abcdefghij*'] },
  { routes: ['/a/:name'], droppedLabels: ['zone', 'a_b'] },
  { meterSources: [['shop', 'metrics']], minErrorStatus: 500 },
  { meterSources: [['', 'metrics']], relabel: '[{action: drop, source_labels: [service], regex: mail}]' },
];

/** A receiver with caches and one without go through one history. Returns how many items each read the slow way. */
export async function checkCaches(seed, steps) {
  const generator = otlpGenerator(seed);
  const { random, pick } = generator;
  const limits = pick([{}, {}, { maxSeriesPerMetric: 30 }]);
  const twins = [pick([undefined, undefined, 64 * 1024]), 0].map((cacheBytes) => otlpReceiver({ limits, cacheBytes }));
  const sent = [];
  for (let step = 0; step < steps; step++) {
    const [chance, rules] = [random(), pick(RULES)];
    const signal = pick(['traces', 'metrics']);
    // The same spans and points come again at other times, or the request would be a repeat.
    const again = sent.length > 0 && random() < 0.5;
    const request = again ? later(pick(sent), step) : generator[signal]();
    sent.push(request);
    const whole = encode(signalOf(request), request);
    const bytes = random() < 0.15 ? mutated(whole, random) : whole;
    const results = [];
    for (const twin of twins) {
      if (chance < 0.15) twin.reload(rules);
      else if (chance < 0.22) await twin.removeAll();
      const reply = await twin.sendBytes(signalOf(request), bytes).catch((error) => {
        if (error.status !== 400 && error.status !== 413) throw error;
        return error.message;
      });
      results.push([reply, twin.shown(), twin.total(Stat.Overflowed), twin.total(Stat.DroppedByRule)]);
    }
    deepStrictEqual(results[0], results[1], `seed ${seed}, step ${step}`);
  }
  return twins.map(({ reader }) => reader.misses);
}

function later(request, seconds) {
  const shift = (key, value) => (/^(?:end)?time/i.test(key) ? String(BigInt(value) + BigInt(seconds * 1e9)) : value);
  return JSON.parse(JSON.stringify(request), shift);
}
