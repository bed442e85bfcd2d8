import { isUtf8 } from 'node:buffer';
import { withSmallDetails } from '../../protocol/lines/event-details.js';
import type { LineOptions } from '../../protocol/lines/interpreter.js';
import { LINE_TOO_LONG, skipPadding } from '../../protocol/lines/line-text.js';
import { assertThat } from '../../protocol/model/error.js';
import { NEWLINE } from '../../protocol/wire/bytes.js';
import { Epochs } from '../store/epochs.js';
import { CellsByShape } from '../store/kinds/index.js';
import { KnownApis } from '../store/known-apis.js';
import type { Lanes } from '../store/lanes.js';
import type { SlotTable } from '../store/slot-table.js';
import { Stats } from '../store/stats.js';
import { CurrentMapping, type MappingSource } from './current-mapping.js';
import type { LogInput } from './log-input.js';
import { LogPath } from './log-path.js';
import { PlainPath } from './plain-path.js';
import { RequestWriter } from './request-writer.js';
import { SampleWriter } from './sample-writer.js';
import { FastPath } from './scan/fast-path.js';
import { Inbox, InboxAt, PIECE_BYTES } from './scan/inbox.js';
import { SpanWord } from './scan/layout.js';
import { FastLogs } from './scan/logs/fast-logs.js';
import { RouteGuard } from './scan/logs/route-guard.js';
import { LogTeacher } from './scan/logs/teacher.js';
import type { Scanner } from './scan/scanner.js';
import type { Sink } from './sinks/sink.js';
import type { Witness } from './witness.js';

/** Shortening a longer line would hold up the worker's other sockets. */
const MAX_SHORTENED_BYTES = 4 * 2 ** 20;
const OPEN_OBJECT = 0x7b;

/**
 * Takes a worker's input to a sink. Lines go through `feed` or `count`, where one for a known series costs no string,
 * object, lock or message. Any other reader gives its samples to `samples`, or its requests to `requests`.
 */
export class Pipeline {
  readonly inbox: Inbox;
  readonly samples: SampleWriter;
  readonly requests: RequestWriter;
  readonly logs: LogPath;
  readonly cells: CellsByShape;
  readonly mapping: CurrentMapping;
  private readonly plainPath: PlainPath;
  private readonly fastPath: FastPath | undefined;
  private readonly fastLogs: FastLogs | undefined;
  private readonly epochs: Epochs;
  private isInBatch = false;

  /** Without a scanner, the plain parser reads every line. */
  constructor(
    private readonly table: SlotTable,
    lanes: Lanes,
    scanner: Scanner | undefined,
    options: LineOptions,
    mappings: MappingSource,
    readonly witness: Witness,
  ) {
    const cells = (this.cells = new CellsByShape(table.slots, lanes));
    const stats = new Stats(table.memory.stats, table.writer);
    this.inbox = new Inbox(scanner?.memory);
    this.epochs = new Epochs(table.memory);
    this.mapping = new CurrentMapping(mappings, this.epochs, options);
    this.samples = new SampleWriter(table, cells, options, this.mapping);
    const known = new KnownApis(table.memory);
    this.requests = new RequestWriter(this.samples, this.mapping, options, known);
    this.logs = new LogPath(this.inbox, this.requests, this.mapping, stats, witness, table.slots);
    this.plainPath = new PlainPath(this.inbox, this.samples, this.mapping, options, stats, witness, table.slots);
    if (!scanner) return;
    this.fastPath = new FastPath(scanner, this.inbox, this.plainPath, table, cells, this.mapping, options);
    const teacher = new LogTeacher(scanner, this.fastPath.teacher, table.slots, this.mapping, options.eventsMetric);
    const guard = new RouteGuard(scanner, known);
    this.fastLogs = new FastLogs(scanner, teacher, this.logs, this.inbox, table.slots, cells, guard);
  }

  /**
   * Starts a batch: a run of work without a pause, during which no slot is reused. Its input must have been received
   * already, and must all go to one sink. `firstLine` numbers its lines for that.
   */
  enter(firstLine = 1): void {
    assertThat(!this.isInBatch, 'batches do not nest');
    this.isInBatch = true;
    this.epochs.enter(this.table.writer);
    this.inbox.linesBefore = firstLine - 1;
    this.updateMapping();
    this.fastPath?.beginBatch();
  }

  /** Ends the batch, and returns the number that a further line would have. */
  leave(): number {
    this.epochs.leave(this.table.writer);
    this.isInBatch = false;
    return this.inbox.linesBefore + 1;
  }

  updateMapping(): void {
    this.mapping.update();
  }

  /** Copies whole lines into the inbox and counts them. Returns how many were not blank. */
  feed(source: Buffer, sink: Sink, log?: LogInput): number {
    const { inbox } = this;
    let lines = 0;
    for (let start = 0, end: number; start < source.length; start = end) {
      end =
        source.length - start < PIECE_BYTES ? source.length : source.lastIndexOf(NEWLINE, start + PIECE_BYTES - 1) + 1;
      if (end > start) {
        inbox.setSpan(0, InboxAt.Start, InboxAt.Start + source.copy(inbox.bytes, InboxAt.Start, start, end));
        this.count(1, sink, log);
        lines += inbox.get(0, SpanWord.Lines);
      } else {
        end = source.indexOf(NEWLINE, start) + 1 || source.length;
        const line = source.subarray(start, end);
        const shortened = log ? undefined : shortenedEvent(line);
        if (shortened) this.feed(shortened, sink);
        else sink.reject(LINE_TOO_LONG, line, ++this.inbox.linesBefore);
        lines++;
      }
    }
    return lines;
  }

  /**
   * Counts the lines of the inbox's first spans, as a log if `log` is given. Each span then says how many of its own were
   * not blank.
   */
  count(spans: number, sink: Sink, log?: LogInput): void {
    if (!log) (this.fastPath ?? this.plainPath).count(spans, sink);
    else if (!this.fastLogs?.count(spans, sink, log))
      this.plainPath.count(spans, sink, { countLine: (...line) => this.logs.countLine(...line, log) });
  }
}

/** The line without the bulk of its message and trace id, if it is an event that is too long only for those. */
function shortenedEvent(line: Buffer): Buffer | undefined {
  const start = skipPadding(line, 0, line.length);
  if (line.length > MAX_SHORTENED_BYTES || line[start] !== OPEN_OBJECT || !isUtf8(line)) return undefined;
  const shortened = Buffer.from(withSmallDetails(line.toString('utf8', start)));
  return shortened.length < PIECE_BYTES ? shortened : undefined;
}
