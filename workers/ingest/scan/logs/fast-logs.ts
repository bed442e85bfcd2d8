import { Refusal } from '../../../../protocol/model/refusal.js';
import type { CellsByShape } from '../../../store/kinds/index.js';
import type { Slots } from '../../../store/slots.js';
import type { LogInput } from '../../log-input.js';
import type { LogPath } from '../../log-path.js';
import { isWritable, remarksOf, type Sink } from '../../sinks/sink.js';
import type { Inbox } from '../inbox.js';
import { Area, Told } from '../layout.js';
import type { Scanner } from '../scanner.js';
import { LogFate, LogFound } from './layout.js';
import type { RouteGuard } from './route-guard.js';
import type { LogTeacher } from './teacher.js';

const DROPPED = remarksOf(false, true, 0, false)!;

/**
 * Counts log lines by the scanner's records, as `FastPath` does other lines. A record keeps its line's bounds, so the
 * fields that the scanner passes over, such as a trace id, can be read with the plain reader until the next scan.
 */
export class FastLogs {
  private readonly seconds = new Float64Array(1);

  constructor(
    private readonly scanner: Scanner,
    private readonly teacher: LogTeacher,
    private readonly logs: LogPath,
    private readonly inbox: Inbox,
    private readonly slots: Slots,
    private readonly cells: CellsByShape,
    private readonly guard: RouteGuard,
  ) {}

  /** Counts the lines of the inbox's first spans. Returns false, and counts nothing, if the scanner cannot read the format. */
  count(spans: number, sink: Sink, input: LogInput): boolean {
    const { scanner, teacher } = this;
    const { words } = scanner;
    const reader = this.logs.readers.get(input.format);
    if (!reader || !teacher.choose(reader)) return false;
    for (let span = 0; span < spans; span = scanner.told(Told.NextSpan)) {
      teacher.prepare(input);
      const recordsEnd = (Area.Records >> 2) + scanner.code.scanLog(span, spans, teacher.source) * LogFound.Words;
      let lastSkipped = 0;
      for (let record = Area.Records >> 2; record < recordsEnd; record += LogFound.Words) {
        const fate: LogFate = words[record + LogFound.Fate];
        const hasSeries = fate === LogFate.Counted || (fate === LogFate.Guarded && this.guard.turnsAway(record));
        if (hasSeries && this.write(record, sink, input)) input.requests++;
        else if (fate !== LogFate.Skipped) this.parse(record, sink, input);
        else {
          input.skipped++;
          lastSkipped = record;
        }
      }
      if (lastSkipped !== 0)
        this.logs.keepSkipped(words[lastSkipped + LogFound.Start], words[lastSkipped + LogFound.End], input);
      this.inbox.linesBefore += scanner.told(Told.Lines);
    }
    return true;
  }

  /** Returns false, and writes nothing, if one of the record's series is gone. */
  private write(record: number, sink: Sink, input: LogInput): boolean {
    const { slots, seconds } = this;
    const { words, doubles } = this.scanner;
    const slot = words[record + LogFound.Slot];
    const durationSlot = words[record + LogFound.DurationSlot];
    if (slot !== 0 && !isWritable(slots, slot, words[record + LogFound.Generation], sink)) return false;
    if (durationSlot !== 0) {
      if (!isWritable(slots, durationSlot, words[record + LogFound.DurationGeneration], sink)) return false;
      seconds[0] = doubles[(record + LogFound.Seconds) >> 1];
      sink.write(durationSlot, slots.cellOf(durationSlot), this.cells.of(durationSlot), seconds, 1, 1, false);
    }
    if (slot === 0) sink.remark(DROPPED);
    else sink.add(slot, slots.cellOf(slot), 1);
    if (slot !== 0 && slots.isSampleDue(slot))
      this.logs.offerSample(slot, words[record + LogFound.Start], words[record + LogFound.End], sink, input);
    return true;
  }

  private parse(record: number, sink: Sink, input: LogInput): void {
    const { words } = this.scanner;
    const [start, end] = [words[record + LogFound.Start], words[record + LogFound.End]];
    const lineNumber = this.inbox.linesBefore + words[record + LogFound.LinesBefore] + 1;
    const outcome = this.logs.countLine(start, end, sink, lineNumber, input);
    const fate: LogFate = words[record + LogFound.Fate];
    if (fate !== LogFate.Odd && outcome !== 'blank' && !(outcome instanceof Refusal))
      this.teacher.learn(record, outcome);
  }
}
