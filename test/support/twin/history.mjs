// Makes up a daemon's settings and a history of lines, reloads, removals and silences, and takes a twin through it.
import { lineGenerator } from '../line-generator.mjs';
import { collidingScanner, seededScanner } from '../scanner.mjs';
import { choices } from './choices.mjs';
import { INSERTS, joinLines, spliced } from './damage.mjs';
import { eventForm } from './event-forms.mjs';
import { LABEL_RULES } from './label-rules.mjs';
import { MAPPINGS } from './mappings.mjs';
import { statsdForm } from './statsd-forms.mjs';
import { Twin } from './twin.mjs';

const STEPS = 50;
const PADDING = [' ', '\t', '\r', '\r', '\0', '\ufeff', ' \r\0'];
const LIMITS = [
  { maxSeries: 150, maxSeriesPerMetric: 30 },
  { maxSeries: 150, maxSeriesPerMetric: 3 },
  { maxSeries: 12, maxSeriesPerMetric: 12 },
  { maxSeries: 150, maxSeriesPerMetric: 30, maxMemoryBytes: 8192 },
];
/** The workers share the room for tables, so with this many each gets the least there is. */
const MANY_WORKERS = 64;
/** After these, a reply lists no more refused lines, or no more ignored keys. */
const FULL_LISTS = [
  '{\n'.repeat(20),
  `{"api":"A","error":null,${Array.from({ length: 20 }, (_, i) => `"key${i}":0`)}}\n`,
].map((text) => Buffer.from(text));

/** Throws if the scanner and the parser differ in the history of this seed. Returns the twin's `ways` and `counts`. */
export async function checkHistory(seed) {
  const choose = choices(seed);
  const { below, chance, pick } = choose;
  const hasSmallTables = seed % 5 === 0;
  const pickLabelRules = () => (seed % 2 === 0 ? undefined : pick(LABEL_RULES));
  const twin = new Twin(seed % 4 === 0 ? collidingScanner() : seededScanner(seed), {
    limits: hasSmallTables ? { ...LIMITS[0], workers: MANY_WORKERS } : pick(LIMITS),
    lines: {
      tagStyles: tagStylesOf(seed),
      dialect: seed % 3 === 2 ? 'dogstatsd' : 'exporter',
      apiLabel: pick(['api', 'api', 'route', 'zone']),
    },
    mapping: pick(MAPPINGS),
    labelRules: pickLabelRules(),
    ttlMs: pick([0, 5000]),
  });
  const source = lineSource(choose, seed);
  try {
    for (let step = 0; step < STEPS; step++) {
      if (hasSmallTables && step % 20 === 10) await twin.send(source.flood());
      else if (chance(0.04)) await twin.reload(pick(MAPPINGS), pickLabelRules());
      else if (chance(0.05)) await twin.remove(everyNth(1 + below(3)));
      else if (chance(0.08)) await twin.wait(pick([1000, 3500, 6000]));
      else if (chance(0.6)) await twin.send(source.lines(), { showsRejects: chance(0.5) });
      else {
        const body = Buffer.concat([...FULL_LISTS.filter(() => chance(0.3)), source.lines()]);
        await twin.post(body, { isCommitted: chance(0.9) });
      }
    }
  } catch (error) {
    throw new Error(`seed ${seed}: ${error.message}`, { cause: error });
  }
  return { ...twin.ways, ...twin.seen.counts };
}

/** Any 21 seeds in a row have each combination of the four usual styles. Six of them have all four on, as is the default. */
function tagStylesOf(seed) {
  const bits = Math.min(seed % 21, 15);
  return {
    dogstatsd: !!(bits & 1),
    influxdb: !!(bits & 2),
    librato: !!(bits & 4),
    signalfx: !!(bits & 8),
    graphite: seed % 4 === 3 || seed % 7 === 2,
  };
}

const everyNth = (n) => (series) => series.length % n === 0;

/** Draws on few forms at a time, so that lines come often enough to be learned. */
function lineSource(choose, seed) {
  const { below, chance, pick, some } = choose;
  let issued = 0;
  const fresh = () => `f${issued++}`;
  const newForm = () => (chance(0.65) ? statsdForm : eventForm)(choose, fresh);
  const forms = some(8, 20, newForm);
  const other = lineGenerator(seed);
  const padding = () => (chance(0.05) ? pick(PADDING) : '');
  const line = () => {
    if (chance(0.02)) return pick([other.datagram, other.datagram, other.noise, () => Buffer.from(padding())])();
    const bytes = Buffer.from(padding() + pick(forms)() + padding());
    if (!chance(0.08)) return bytes;
    return spliced(
      bytes,
      below(bytes.length + 1),
      pick([0, 1, 1, bytes.length]),
      chance(0.7) ? pick(INSERTS) : undefined,
    );
  };
  return {
    lines() {
      if (chance(0.3)) forms[below(forms.length)] = newForm();
      return joinLines(some(1, pick([5, 60, 60, 200]), line));
    },
    /** Long bare tags, which fill the tables but make no new series, among the usual lines. */
    flood() {
      const junk = () => Buffer.from(`flood:1|c|#${fresh().padEnd(900, 'x')}\nflood,${fresh().padEnd(900, 'x')}:1|c`);
      return joinLines(some(200, 250, junk).flatMap((each) => [each, each, each, line()]));
    },
  };
}
