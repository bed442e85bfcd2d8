import { detailsOfLine } from '../../protocol/lines/event-details.js';
import { Interpreter, type LineOptions, type Meaning } from '../../protocol/lines/interpreter.js';
import { decodeLine } from '../../protocol/lines/line-text.js';
import { Refusal } from '../../protocol/model/refusal.js';
import { NEWLINE } from '../../protocol/wire/bytes.js';
import type { Slots } from '../store/slots.js';
import { Stat, type Stats } from '../store/stats.js';
import type { CurrentMapping } from './current-mapping.js';
import type { SampleWriter, Written } from './sample-writer.js';
import type { Inbox } from './scan/inbox.js';
import { SpanWord } from './scan/layout.js';
import type { Sink } from './sinks/sink.js';
import type { Witness } from './witness.js';

/** What became of a line that the parser took. */
export interface Parsed {
  readonly meaning: Meaning;
  /** A refusal here comes from what was counted before, such as a limit. */
  readonly written: Written | Refusal;
}

/** Counts one line of the inbox, and returns `blank` if it is. */
interface LineCounter {
  countLine(start: number, end: number, sink: Sink, lineNumber: number): unknown;
}

/** Counts lines in the inbox with the plain parser, which defines what a line means. */
export class PlainPath {
  private readonly interpreter: () => Interpreter;

  constructor(
    private readonly inbox: Inbox,
    private readonly writer: SampleWriter,
    private readonly mapping: CurrentMapping,
    options: LineOptions,
    private readonly stats: Stats,
    private readonly witness: Witness,
    private readonly slots: Slots,
  ) {
    this.interpreter = mapping.derive(() => new Interpreter(options, mapping.mapper, mapping.labelRules));
  }

  /** Counts the lines of the inbox's first spans, each with `counter`. */
  count(spans: number, sink: Sink, counter: LineCounter = this): void {
    const { inbox } = this;
    for (let span = 0; span < spans; span++) {
      let lines = 0;
      for (
        let at = inbox.get(span, SpanWord.Start), newline: number;
        at < inbox.get(span, SpanWord.End);
        at = newline + 1
      ) {
        newline = inbox.bytes.indexOf(NEWLINE, at);
        if (counter.countLine(at, newline, sink, ++inbox.linesBefore) !== 'blank') lines++;
      }
      inbox.setLines(span, lines);
    }
  }

  /** Counts one line, whole or not at all, and tells the sink if it is refused. */
  countLine(start: number, end: number, sink: Sink, lineNumber: number): Parsed | Refusal | 'blank' {
    const text = decodeLine(this.inbox.bytes, start, end);
    if (text === '') return 'blank';
    this.stats.add(Stat.Parsed, 1);
    let outcome = text instanceof Refusal ? text : this.apply(text, sink);
    // Another worker may have given the name a new type by a mapping that this one has yet to take.
    if (refusalIn(outcome) && typeof text === 'string' && this.mapping.update()) outcome = this.apply(text, sink);
    const refusal = refusalIn(outcome);
    if (refusal && sink.wantsRefusedLine) sink.reject(refusal, this.inbox.bytes.subarray(start, end), lineNumber);
    else if (refusal) sink.countRefusals(refusal.reason, 1);
    else if (!(outcome instanceof Refusal)) this.offerSamples(outcome, start, end, sink);
    return outcome;
  }

  /** Takes a line that has added `count` to a series as a sample, if it should be. Ask `Slots.isSampleDue` first. */
  offerSample(slot: number, count: number, start: number, end: number, sink: Sink): void {
    const labelText = this.witness.consider(slot, count, sink);
    if (labelText === undefined) return;
    const line = this.inbox.bytes.subarray(start, end);
    const text = decodeLine(line);
    this.witness.take(slot, labelText, count, typeof text === 'string' ? detailsOfLine(text) : {}, sink, line);
  }

  private offerSamples({ meaning, written }: Parsed, start: number, end: number, sink: Sink): void {
    if (written instanceof Refusal) return;
    written.slots.forEach((slot, i) => {
      if (slot !== 0 && this.slots.isSampleDue(slot))
        this.offerSample(slot, meaning.samples[i].value, start, end, sink);
    });
  }

  private apply(text: string, sink: Sink): Parsed | Refusal {
    const meaning = this.interpreter().interpret(text);
    if (meaning instanceof Refusal) return meaning;
    const { samples, statsd, ignoredKeys } = meaning;
    const isUnmapped = samples.some((sample) => sample.isUnmapped);
    const ignored = { ignoredTags: statsd?.tags.ignored.length ?? 0, ignoredKeys, isUnmapped };
    return { meaning, written: this.writer.write(samples, sink, ignored) };
  }
}

function refusalIn(outcome: Parsed | Refusal): Refusal | undefined {
  if (outcome instanceof Refusal) return outcome;
  return outcome.written instanceof Refusal ? outcome.written : undefined;
}
