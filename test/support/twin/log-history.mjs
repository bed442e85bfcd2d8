// As history.mjs, for logs: makes up settings and a history of log lines, reloads and removals, and takes a twin through it.
import { ONLY_BUILT_IN } from '../../../protocol/logs/built-in.ts';
import { parseFormatsFile } from '../../../protocol/logs/formats-file.ts';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { MAX_GUESSED_APIS } from '../../../protocol/request/request.ts';
import { collidingScanner, seededScanner } from '../scanner.mjs';
import { choices } from './choices.mjs';
import { INSERTS, joinLines, spliced } from './damage.mjs';
import { labelRulesOf } from './label-rules.mjs';
import { FORMAT_NAMES, logForms, OWN_FORMATS, ROUTE_LISTS } from './log-forms.mjs';
import { Twin } from './twin.mjs';

const STEPS = 30;
const own = parseFormatsFile(OWN_FORMATS, 'logs.yml', 'api');
const LOG_FORMATS = { own, names: [...ONLY_BUILT_IN.names, ...own.map(({ name }) => name)] };
const LABEL_RULES = [
  ...Array(4).fill(undefined),
  labelRulesOf('', ['service', 'k']),
  labelRulesOf(
    `- {if: 'api_events_total{error="404"}', action: drop}\n- {source_labels: [service], regex: pay, action: drop}`,
  ),
  labelRulesOf(`- {source_labels: [api], regex: 'GET /a.*', target_label: service, replacement: a}`),
  labelRulesOf(`- {if: api_duration_seconds, action: labeldrop, regex: api}`),
];
const SENDER_LABELS = [[], [], [], [['service', 'edge']], [['zone', 'é']], [['le', '1']], [['k', 'x'.repeat(1100)]]];
const PADDING = [' ', '\t', '\r', '\0', '\ufeff'];
/** These two services have room for a few more APIs only. */
const GUESSED_APIS = ['', 'shop'].flatMap((service) =>
  Array.from({ length: MAX_GUESSED_APIS - 12 }, (_, index) => [service, `GET /old${index}`]),
);

/** Throws if the scanner and the plain reader differ in the history of this seed. Returns the twin's `ways` and `counts`. */
export async function checkLogHistory(seed) {
  const choose = choices(seed);
  const { below, chance, pick, some } = choose;
  const hasSmallTables = seed % 8 === 1;
  const pickLogRules = () => ({
    logFormats: LOG_FORMATS,
    requestRules: { routes: pick(ROUTE_LISTS), minErrorStatus: pick([400, 500]), hasDurations: chance(0.5) },
  });
  const twin = new Twin(seed % 4 === 0 ? collidingScanner() : seededScanner(seed), {
    limits: { maxSeriesPerMetric: pick([30, 5000, 5000]), workers: hasSmallTables ? 64 : 1 },
    labelRules: pick(LABEL_RULES),
    logRules: pickLogRules(),
    guessedApis: GUESSED_APIS,
    ttlMs: pick([0, 5000]),
  });
  let issued = 0;
  // A word without digits, which is never taken for an id.
  const fresh = () => (issued++).toString(10).replace(/\d/g, (digit) => 'klmnopqrst'[digit]);
  const newForm = logForms(choose, fresh);
  const sources = some(2, 2, () => {
    const format = pick(FORMAT_NAMES);
    return { format, labels: pick(SENDER_LABELS), forms: some(3, 6, () => newForm(format)) };
  });
  const padding = () => (chance(0.05) ? pick(PADDING) : '');
  const lineOf = (forms) => {
    const bytes = Buffer.from(chance(0.01) ? padding() : padding() + pick(forms)() + padding());
    if (!chance(0.1)) return bytes;
    return spliced(
      bytes,
      below(bytes.length + 1),
      pick([0, 1, 1, bytes.length]),
      chance(0.7) ? pick(INSERTS) : undefined,
    );
  };
  /** Long keys that come often enough to be learned, and make no new series. */
  const flood = () => some(300, 300, () => `] "${fresh().padEnd(900, 'x')}" 400\n`.repeat(3)).join('');
  try {
    for (let step = 0; step < STEPS; step++) {
      const { forms, ...log } = pick(sources);
      if (chance(0.3)) forms[below(forms.length)] = newForm(log.format);
      const lines = () => joinLines(some(1, pick([5, 100, 300]), () => lineOf(forms)));
      if (hasSmallTables && step % 10 === 5) await twin.send(flood(), { log: { format: 'combined' } });
      else if (chance(0.03)) await twin.reload(NO_MAPPING, pick(LABEL_RULES), pickLogRules());
      else if (chance(0.05)) await twin.remove((series) => series.length % (1 + (step % 3)) === 0);
      else if (chance(0.06)) await twin.wait(pick([3500, 6000]));
      else if (chance(0.02)) await twin.send('hits:1|c|#a:b\nhits:2|c|#a:b\napi_duration_seconds:1|g');
      else await (chance(0.6) ? twin.send(lines(), { log }) : twin.post(lines(), { log }));
    }
  } catch (error) {
    throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
  }
  return { ...twin.ways, ...twin.seen.counts };
}
