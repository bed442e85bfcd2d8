// Holds the scanner equal to the plain parser: two workers, one with it and one without, go through the same history.
import { deepStrictEqual } from 'node:assert';
import { pino } from 'pino';
import { ApiKeeper } from '../../../daemon/meters/api-keeper.ts';
import { ONLY_BUILT_IN } from '../../../protocol/logs/built-in.ts';
import { NO_MAPPING } from '../../../protocol/mapping/config.ts';
import { labelText } from '../../../protocol/model/label-text.ts';
import { MAX_REJECTS, REASONS } from '../../../protocol/model/refusal.ts';
import { LogInput } from '../../../workers/ingest/log-input.ts';
import { Epochs } from '../../../workers/store/epochs.ts';
import { KnownApis } from '../../../workers/store/known-apis.ts';
import { LogStat, logStat, rejectedStat, Stat } from '../../../workers/store/stats.ts';
import { ManualClock } from '../manual-clock.mjs';
import { seededRandom } from '../random.mjs';
import { LINE_OPTIONS, makeCoordinator, makeMemory, makeWorker, rowsOf } from '../worker.mjs';
import { countTiers } from './tiers.mjs';

const COMPARED_STATS = Object.entries({
  overflowed: Stat.Overflowed,
  ignoredTags: Stat.TagsIgnored,
  dropped: Stat.DroppedByRule,
  unmapped: Stat.Unmapped,
  ...Object.fromEntries(ONLY_BUILT_IN.names.map((name, at) => [`${name} requests`, logStat(at, LogStat.Requests)])),
  ...Object.fromEntries(ONLY_BUILT_IN.names.map((name, at) => [`${name} skipped`, logStat(at, LogStat.Skipped)])),
  ...Object.fromEntries(REASONS.map((reason) => [reason, rejectedStat(reason)])),
});

/** One worker with a memory and a coordinator of its own. Its methods return what a sender would be told. */
class Side {
  #clock = new ManualClock();
  #mapping;

  constructor(scanner, { limits, lines, mapping = NO_MAPPING, labelRules, logRules, guessedApis = [], ttlMs = 0 }) {
    this.memory = makeMemory(limits);
    // Two services that share their allowance of APIs by chance must do so on both sides.
    const random = seededRandom(1);
    if (logRules)
      new Int32Array(this.memory.keySeeds).forEach((_, at, seeds) => (seeds[at] = (random() * 2 ** 32) | 1));
    this.#mapping = { config: mapping, labelRules, version: 1 };
    const takeMapping = () => this.#mapping;
    this.worker = makeWorker(this.memory, 0, {
      scanner,
      mapping,
      labelRules,
      logRules,
      takeMapping,
      lines: { ...LINE_OPTIONS, ...lines },
    });
    this.coordinator = makeCoordinator(this.memory, { clock: this.#clock, statsdTtlMs: ttlMs, eventsTtlMs: ttlMs });
    if (!logRules) return;
    const known = new KnownApis(this.memory);
    for (const [service, api] of guessedApis) known.add(service, api, true);
    const keeper = new ApiKeeper(this.coordinator.series, known, LINE_OPTIONS.apiLabel, pino({ level: 'silent' }));
    // `start` would do this too, but its timer would keep all of the twin's memory for ever.
    keeper.isRestoring = false;
  }

  send(bytes, showsRejects, log) {
    const { context } = this.worker;
    const sink = Object.defineProperty(context.laneSink('udp'), 'wantsRefusedLine', { value: showsRejects });
    return context.countLines(bytes, sink, log && new LogInput(log.format, log.labels));
  }

  async post(bytes, isCommitted, log) {
    const input = log && new LogInput(log.format, log.labels);
    const batch = this.worker.batch(bytes, input);
    const { stats, rejects } = this.worker.context;
    const { lines, rejected, listedRejects, changes } = batch;
    const reply = isCommitted && (await this.coordinator.submit({ type: 'batch', changes, isRefused: false }));
    batch.account(isCommitted, stats, rejects, () => null);
    const [ignored, skipped] = [[...batch.ignoredKeys], input?.skipped];
    return { lines, rejected, skipped, listedRejects: listedRejects.map(comparable), ignored, reply };
  }

  reload(config, labelRules, logRules) {
    this.#mapping = { config, labelRules, ...logRules, version: this.#mapping.version + 1 };
    new Epochs(this.memory).mappingVersion = this.#mapping.version;
  }

  async remove(isChosen) {
    const { series } = this.coordinator;
    const { refs, lastId } = series.list();
    const chosen = [...refs].filter((ref) => isChosen(nameOf(series.row(ref))));
    await this.coordinator.submit({ type: 'remove', refs: chosen, lastId });
  }

  wait(ms) {
    this.#clock.advance(ms);
  }

  /** All that a user can see, but for quantiles, whose window slides by the real clock. */
  async look() {
    await this.coordinator.sweep();
    const { stats } = this.worker.context;
    const series = new Map();
    for (const row of rowsOf(this.coordinator)) {
      series.set(nameOf(row), [row.value, row.observed?.count, row.observed?.buckets, row.shape]);
    }
    const counts = Object.fromEntries(COMPARED_STATS.map(([name, stat]) => [name, stats.total(stat)]));
    this.worker.context.rejects.flush();
    const posted = this.worker.rejects.splice(0).map(comparable);
    // In a flood the scanner hands over fewer lines, so then only the reasons are the same.
    const reasons = [...new Set(posted.map(({ reason }) => reason))].sort();
    const rejects = posted.length < MAX_REJECTS ? posted : reasons;
    return { series, counts, rejects };
  }
}

const nameOf = ({ name, labels }) => `${name}{${labelText(labels)}}`;

/** A timer's name may be taken by two metrics, such as `x_sum` and `x_count`. A message may name the kind of either. */
const comparable = ({ reason, message, line, fault }) => ({
  reason,
  line,
  fault,
  message: message.replace(/(?<=is taken).*/, ''),
});

/**
 * Each method takes one step on both sides, and throws if they then differ in anything that a user can see. Lines are
 * a log if `log` gives their `format`, and perhaps the sender's `labels`.
 */
export class Twin {
  #sides;
  #tiers;
  /** What both sides showed after the last step. */
  seen;

  /**
   * The options are `limits`, `lines` for the line options, a first `mapping`, `labelRules` and `logRules`, and `ttlMs`.
   * `guessedApis` are pairs of a service and an API that it has already.
   */
  constructor(scanner, options = {}) {
    this.#tiers = countTiers(scanner);
    this.#sides = [new Side(scanner, options), new Side(undefined, options)];
  }

  /** How many lines took each way on the scanner's side, and how often its tables started anew. */
  get ways() {
    const { stats } = this.#sides[0].worker.context;
    return { ...this.#tiers, parsed: stats.total(Stat.Parsed), resets: stats.total(Stat.ScanResets) };
  }

  /** Counts lines as a datagram. Without `showsRejects`, the sink wants only the counts of refused lines. */
  send(lines, { showsRejects = true, log } = {}) {
    return this.#step((side) => side.send(Buffer.from(lines), showsRejects, log), lines);
  }

  /** Sends the lines in several datagrams, which is enough for the scanner to learn them and then go by what it learned. */
  async sendOften(lines) {
    for (let round = 0; round < 5; round++) await this.send(lines);
  }

  /** Counts lines as a request. One that is not committed leaves its new series unwritten. */
  post(lines, { isCommitted = true, log } = {}) {
    return this.#step((side) => side.post(lines, isCommitted, log), lines);
  }

  reload(config, labelRules, logRules) {
    return this.#step((side) => side.reload(config, labelRules, logRules), 'a reload');
  }

  /** `isChosen` gets each series as `name{labels}`, and must give the same answer when it is asked again. */
  remove(isChosen = () => true) {
    return this.#step((side) => side.remove(isChosen), 'a removal');
  }

  wait(ms) {
    return this.#step((side) => side.wait(ms), 'a wait');
  }

  async #step(act, input) {
    const results = [];
    for (const side of this.#sides) results.push({ answer: await act(side), ...(await side.look()) });
    const [scanned, parsed] = results;
    this.seen = { ...parsed, series: new Map(parsed.series) };
    dropEqualSeries(scanned.series, parsed.series);
    try {
      deepStrictEqual(scanned, parsed);
    } catch (error) {
      const shownInput = JSON.stringify(input.toString().slice(0, 4000));
      throw new Error(`the scanner (+) and the parser (-) differ after ${shownInput}\n${error.message}`, {
        cause: error,
      });
    }
    return parsed.answer;
  }
}

/** Leaves only the series that differ, which keeps a failure's message short. Values are compared to the bit. */
function dropEqualSeries(some, others) {
  for (const [name, [value, ...rest]] of some) {
    const [otherValue, ...otherRest] = others.get(name) ?? [];
    if (!Object.is(value, otherValue) || JSON.stringify(rest) !== JSON.stringify(otherRest)) continue;
    some.delete(name);
    others.delete(name);
  }
}
