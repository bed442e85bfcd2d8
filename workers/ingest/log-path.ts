import { decodeLogLine, LogReaders } from '../../protocol/logs/reader.js';
import { Refusal } from '../../protocol/model/refusal.js';
import type { Slots } from '../store/slots.js';
import { Stat, type Stats } from '../store/stats.js';
import type { CurrentMapping } from './current-mapping.js';
import type { LogInput } from './log-input.js';
import type { CountedRequest, RequestWriter } from './request-writer.js';
import type { Inbox } from './scan/inbox.js';
import type { Sink } from './sinks/sink.js';
import type { Witness } from './witness.js';

const NO_FORMAT = new Refusal('unsupported_type', 'a reload has removed the log format');

/** Counts log lines in the inbox with the plain reader, which defines what a log line means. */
export class LogPath {
  private readonly currentReaders: () => LogReaders;

  constructor(
    private readonly inbox: Inbox,
    private readonly requests: RequestWriter,
    mapping: CurrentMapping,
    private readonly stats: Stats,
    private readonly witness: Witness,
    private readonly slots: Slots,
  ) {
    this.currentReaders = mapping.derive(() => new LogReaders(mapping.logFormats, mapping.requestRules.hasDurations));
  }

  /** They are replaced by a reload. */
  get readers(): LogReaders {
    return this.currentReaders();
  }

  /** Counts one line, and tells the sink if it is refused. */
  countLine(
    start: number,
    end: number,
    sink: Sink,
    lineNumber: number,
    input: LogInput,
  ): CountedRequest | Refusal | 'skipped' | 'blank' {
    const text = decodeLogLine(this.inbox.bytes, start, end);
    if (text === '') return 'blank';
    this.stats.add(Stat.Parsed, 1);
    const outcome = text instanceof Refusal ? text : this.apply(text, sink, input);
    if (outcome instanceof Refusal) sink.reject(outcome, this.inbox.bytes.subarray(start, end), lineNumber);
    else if (outcome !== 'skipped') {
      const [slot] = outcome.written.slots;
      if (slot !== 0 && this.slots.isSampleDue(slot)) this.offerSample(slot, start, end, sink, input);
    }
    return outcome;
  }

  /** Takes a line that has counted in a meter as a sample, if it should be. Ask `Slots.isSampleDue` first. */
  offerSample(slot: number, start: number, end: number, sink: Sink, input: LogInput): void {
    const labelText = this.witness.consider(slot, 1, sink);
    if (labelText === undefined) return;
    const line = this.inbox.bytes.subarray(start, end);
    const text = decodeLogLine(line);
    const request = typeof text === 'string' ? this.readers.get(input.format)?.read(text) : undefined;
    this.witness.take(slot, labelText, 1, request ?? {}, sink, line);
  }

  /** Keeps a line that the scanner has skipped, unless the input has one to show already. */
  keepSkipped(start: number, end: number, input: LogInput): void {
    if (input.skippedLine !== '') return;
    const text = decodeLogLine(this.inbox.bytes, start, end);
    if (typeof text === 'string') input.skippedLine = text;
  }

  private apply(text: string, sink: Sink, input: LogInput): CountedRequest | Refusal | 'skipped' {
    const reader = this.readers.get(input.format);
    if (!reader) return NO_FORMAT;
    const request = reader.read(text, input.labels);
    if (request) {
      input.requests++;
      return this.requests.write(request, sink);
    }
    input.skipped++;
    input.skippedLine = text;
    return 'skipped';
  }
}
