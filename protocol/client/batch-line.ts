import { MAX_COUNTER_STEP } from '../model/limits.js';

/** The longest double, as JSON writes it, with its comma. */
const MAX_VALUE_BYTES = 26;
/** This many keep a line below a daemon's 64 KiB, even if each byte of its labels needs an escape of six. */
const MAX_TIMER_VALUES = 1400;

/** One series' line in the open batch. It gathers all the values that the series gets until that batch closes. */
export abstract class BatchLine {
  /** For how many events the line stands. */
  count = 0;
  /** This is 0 while the line is in no batch. */
  lineBytes = 0;
  /** This is the size of the line without its value. */
  protected readonly fixedBytes: number;

  /** `head` is the JSON line up to its value, which comes last. */
  constructor(readonly head: string) {
    this.fixedBytes = Buffer.byteLength(head) + '}\n'.length;
  }

  /** The most bytes that the line takes once it has `value` too. It is Infinity if the value must go to a later batch. */
  abstract bytesWith(value: number): number;

  /** The same, if the line had no other value. */
  bytesAlone(value: number): number {
    return this.fixedBytes + String(value).length;
  }

  /** `write` numbers the calls of all lines that share a batch. */
  abstract put(value: number, lineBytes: number, write: number): void;

  /** Returns the finished line, and empties it for the next batch. */
  take(): string {
    const line = `${this.head}${this.takeValue()}}\n`;
    this.count = this.lineBytes = 0;
    return line;
  }

  protected abstract takeValue(): number | string;
}

/** The line of a meter or a counter, which has the sum of its values. */
export class SumLine extends BatchLine {
  /** An integer sum below this needs no more digits, so the line keeps its size. At 0, each mark measures the line. */
  ceiling = 0;

  bytesWith(value: number): number {
    return this.count + value > MAX_COUNTER_STEP ? Infinity : this.bytesAlone(this.count + value);
  }

  put(value: number, lineBytes: number): void {
    this.count += value;
    this.lineBytes = lineBytes;
    this.ceiling = Number.isInteger(this.count) ? Math.min(10 ** (lineBytes - this.fixedBytes), MAX_COUNTER_STEP) : 0;
  }

  protected takeValue(): number {
    this.ceiling = 0;
    return this.count;
  }
}

/** It has the latest value. */
export class GaugeLine extends BatchLine {
  /** It is higher for a line that was written later. */
  lastWrite = 0;
  private value = 0;

  bytesWith(): number {
    return this.fixedBytes + MAX_VALUE_BYTES;
  }

  put(value: number, lineBytes: number, write: number): void {
    this.value = value;
    this.lastWrite = write;
    this.count = 1;
    this.lineBytes = lineBytes;
  }

  protected takeValue(): number {
    return this.value;
  }
}

/** It has a list of all values. To spell a fraction is slow, so each is taken to be of the longest kind until then. */
export class TimerLine extends BatchLine {
  private values: number[] = [];

  bytesWith(): number {
    return this.count < MAX_TIMER_VALUES ? this.bytesAlone() + this.count * MAX_VALUE_BYTES : Infinity;
  }

  override bytesAlone(): number {
    return this.fixedBytes + '[]'.length + MAX_VALUE_BYTES;
  }

  put(value: number, lineBytes: number): void {
    this.count = this.values.push(value);
    this.lineBytes = lineBytes;
  }

  protected takeValue(): string {
    const text = JSON.stringify(this.values);
    this.values = [];
    return text;
  }
}

/** Returns the `count` that a line had, given what `take` made of it without the newline. A metric's type stands first. */
export function eventsInLine(line: string): number {
  const value = line.slice(line.lastIndexOf(':') + 1, -1);
  if (line.startsWith('{"type":"gauge"')) return 1;
  return line.startsWith('{"type":"timer"') ? value.split(',').length : Number(value);
}
