import { SingleBar } from 'cli-progress';
import type { BatchFacts } from '../../../protocol/client/batch.js';
import { printable } from '../../../protocol/model/printable.js';
import { formatSize } from '../../../protocol/model/units.js';
import type { Input } from './input.js';
import type { Receipt } from './line-batch.js';
import { allSkippedWarning, type LogReading } from './reading.js';
import { bareLinesWarning } from './unwrapper.js';

const CLEAR_LINE = '\r\x1b[K';

/** Prints for `meterd send`: refusals and progress go to standard error, and the summary to standard output. */
export class Report {
  private accepted = 0;
  private refused = 0;
  private skipped = 0;
  private doubtful = 0;
  /** Lines of a log that arrived, but of which it is not known how many were requests. */
  private unreported = 0;
  /** The totals when the current file was begun. */
  private before = { accepted: 0, skipped: 0, unreported: 0 };
  private isStopped = false;
  private readonly startMs = performance.now();
  private readonly bar: SingleBar | undefined;

  constructor(
    private readonly inputs: readonly Input[],
    private readonly reading: LogReading,
  ) {
    // A progress bar would overwrite the lines that a person is typing.
    const isTyped = inputs.some((input) => input.name === 'stdin') && process.stdin.isTTY;
    if (!process.stderr.isTTY || process.env.TERM === 'dumb' || isTyped) return;
    const totalBytes = inputs.reduce((sum, input) => sum + (input.sizeBytes ?? NaN), 0);
    const format = totalBytes > 0 ? '{bar} {percentage}%  {size}  {lines} accepted' : '{size}  {lines} accepted';
    this.bar = new SingleBar({ format, barsize: 30, linewrap: true, clearOnComplete: true, forceRedraw: true });
    this.bar.start(totalBytes || 1, 0, { size: formatSize(0), lines: 0 });
  }

  counted(input: Input, facts: BatchFacts, { accepted, skipped, named, unnamed }: Receipt): void {
    this.skipped += skipped;
    this.accepted += accepted;
    this.refused += named.length + unnamed;
    const notes = named.map(({ line, reason, message }) => `${place(input, facts, line)}: ${reason}: ${message}`);
    if (unnamed > 0) notes.push(`${span(input, facts, named.at(-1)?.line)}: ${unnamed} more refused`);
    this.print(notes);
    const readBytes = this.inputs.reduce((sum, { readBytes }) => sum + readBytes, 0);
    this.bar?.update(readBytes, { size: formatSize(readBytes), lines: this.accepted });
  }

  replyLost(input: Input, facts: BatchFacts): void {
    const lines = span(input, facts);
    const unseen = this.reading.format
      ? 'they are not in the summary'
      : 'a conflict or series_limit in them is not shown';
    if (this.reading.format) this.unreported += facts.lineCount;
    this.print([`${lines}: arrived once, but the reply was lost; ${unseen}`]);
  }

  /** Warns if the flags do not seem to fit a file that has been sent. */
  sent(input: Input): void {
    const { accepted, skipped, unreported, before, reading } = this;
    const warnings = input.source.hasBareLines ? [bareLinesWarning(input.name, reading.wrapper!)] : [];
    if (accepted === before.accepted && unreported === before.unreported && skipped > before.skipped) {
      warnings.push(allSkippedWarning(reading.format!, input.name, input.sample!));
    }
    this.print(warnings.map((text) => `meterd: warning: ${text}`));
    this.before = { accepted, skipped, unreported };
  }

  inDoubt(input: Input, facts: BatchFacts): void {
    this.doubtful += facts.lineCount;
    this.print([`${span(input, facts)}: in doubt: all or none of them were counted`]);
  }

  retrying(message: string): void {
    this.print([`meterd: ${message}; trying again`]);
  }

  stopped(input: Input, line: number, message: string): false {
    this.isStopped = true;
    const others = input === this.inputs.at(-1) ? '' : ', nor any later file';
    this.print([`meterd: ${message}; ${input.name} was not sent from ${input.unit} ${line} on${others}`]);
    return false;
  }

  /** Prints the summary and returns the exit status. */
  finish(): number {
    this.bar?.stop();
    const seconds = ((performance.now() - this.startMs) / 1000).toFixed(1);
    const parts = [`${this.accepted} accepted`, `${this.refused} refused`];
    if (this.reading.format) parts.push(`${this.skipped} skipped`);
    if (this.doubtful > 0) parts.push(`${this.doubtful} in doubt`);
    process.stdout.write(`${parts.join(', ')} in ${seconds} s${this.isStopped ? '; stopped early' : ''}\n`);
    return this.refused > 0 || this.isStopped ? 1 : 0;
  }

  private print(lines: readonly string[]): void {
    if (lines.length > 0) process.stderr.write(`${this.bar ? CLEAR_LINE : ''}${lines.map(printable).join('\n')}\n`);
  }
}

function place(input: Input, { firstLine }: BatchFacts, lineInBatch: number): string {
  const line = firstLine + lineInBatch - 1;
  return input.unit === 'line' ? `${input.name}:${line}` : `${input.name}: item ${line}`;
}

function span(input: Input, { firstLine, lineCount }: BatchFacts, skippedLines = 0): string {
  return `${input.name}: ${input.unit}s ${firstLine + skippedLines} to ${firstLine + lineCount - 1}`;
}
