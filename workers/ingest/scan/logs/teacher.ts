import type { LogReader } from '../../../../protocol/logs/reader.js';
import { MAX_KEY_BYTES } from '../../../../protocol/model/limits.js';
import { SERVICE_LABEL } from '../../../../protocol/model/names.js';
import { Refusal } from '../../../../protocol/model/refusal.js';
import { MAX_GUESS_CHARS } from '../../../../protocol/request/route.js';
import { labelIn, type RequestSamples } from '../../../../protocol/request/sampler.js';
import type { Slots } from '../../../store/slots.js';
import type { CurrentMapping } from '../../current-mapping.js';
import type { LogInput } from '../../log-input.js';
import type { CountedRequest } from '../../request-writer.js';
import type { Written } from '../../sample-writer.js';
import { Area, ScanLimit } from '../layout.js';
import type { Scanner } from '../scanner.js';
import type { Teacher } from '../teacher.js';
import { guardNote } from './route-guard.js';
import { LogFate, LogFound } from './layout.js';
import { patternsOf, planOf } from './plan.js';

/** Tells the scanner of the format that it reads, and of what the keys of log lines turned out to mean. */
export class LogTeacher {
  /** The scanner's number for the current input. While it is 0, nothing is known or learned. */
  source = 0;
  private readonly plans = new WeakMap<LogReader, Buffer | undefined>();
  // What the scanner has been told of.
  private reader: LogReader | undefined;
  private routes: readonly string[] | undefined;
  private hasPatterns = false;
  private input: LogInput | undefined;
  private resets = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly teacher: Teacher,
    private readonly slots: Slots,
    private readonly mapping: CurrentMapping,
    private readonly eventsMetric: string,
  ) {}

  /** Returns whether the scanner can read the format. */
  choose(reader: LogReader): boolean {
    const { bytes } = this.scanner;
    const { routes } = this.mapping.requestRules;
    if (routes !== this.routes) this.hasPatterns = patternsOf(routes)?.copy(bytes, Area.LogPatterns) !== undefined;
    if (!this.plans.has(reader)) this.plans.set(reader, planOf(reader.format));
    const plan = this.plans.get(reader);
    if (reader !== this.reader) plan?.copy(bytes, Area.LogPlan);
    [this.reader, this.routes] = [reader, routes];
    return plan !== undefined && this.hasPatterns;
  }

  /** Call it before each scan, when no record refers to the tables. */
  prepare(input: LogInput): void {
    const { scanner, teacher } = this;
    teacher.prepare();
    if (this.source !== 0 && input === this.input && scanner.resets === this.resets) return;
    const length = scanner.note(JSON.stringify([input.format, input.labels]));
    this.source = scanner.code.findLogSource(length, 0) || scanner.code.findLogSource(length, +teacher.mayLearn());
    [this.input, this.resets] = [input, scanner.resets];
  }

  /** Learns from a line that has a key, and that the plain reader has taken. */
  learn(record: number, outcome: CountedRequest | 'skipped'): void {
    const { code } = this.scanner;
    const isContext = outcome !== 'skipped' && !outcome.samples.isAdmitted;
    if (isContext) code.forgetRequest(4 * record);
    if (!code.isWorthLearning(4 * record, +isContext)) return;
    if (outcome === 'skipped') return this.teach(record, LogFate.Skipped);
    const { samples, written, writtenDuration } = outcome;
    // What found no room may find some later.
    if (writtenDuration instanceof Refusal || written.remarks?.isOverflow || writtenDuration?.remarks?.isOverflow)
      return;
    const note = isContext ? this.noteOf(samples) : '';
    if (note === undefined) return;
    this.setSeries(record + LogFound.Slot, written);
    this.setSeries(record + LogFound.DurationSlot, writtenDuration);
    this.teach(record, isContext ? LogFate.Guarded : LogFate.Counted, note);
  }

  /** Returns nothing if the route could decide more than whether it is admitted: a rule's result, or a refusal. */
  private noteOf({ name, meter: { target } }: RequestSamples): string | undefined {
    if (!target || !this.mapping.labelRules.dropsFor(this.eventsMetric)) return undefined;
    if (Buffer.byteLength(target.name + target.labels.flat().join('')) + 2 * MAX_GUESS_CHARS > MAX_KEY_BYTES)
      return undefined;
    const method = name.api.slice(0, name.api.indexOf(' '));
    const note = guardNote(labelIn(target.labels, SERVICE_LABEL), method, name.standing === 'guessed');
    return Buffer.byteLength(note) <= ScanLimit.StringBytes ? note : undefined;
  }

  /** The generation's word follows the slot's. */
  private setSeries(word: number, written: Written | undefined): void {
    const slot = written?.slots[0] ?? 0;
    this.scanner.words.set([slot, this.slots.generation(slot)], word);
  }

  private teach(record: number, fate: LogFate, note = ''): void {
    const { scanner } = this;
    if (!this.teacher.mayLearn() || this.source === 0) return;
    scanner.words[record + LogFound.Fate] = fate;
    scanner.code.learnRequest(4 * record, scanner.note(note));
  }
}
