import { isUtf8 } from 'node:buffer';
import { Batch, type BatchFacts } from '../../../protocol/client/batch.js';
import type { Acknowledgement, LineRefusal } from '../../../protocol/client/attempt.js';
import { skipPadding } from '../../../protocol/lines/line-text.js';
import { Reframer } from '../../../protocol/lines/reframer.js';
import { logFormChooser } from '../../../protocol/logs/body-form.js';
import { NEWLINE } from '../../../protocol/wire/bytes.js';

/** Put before a line, this makes the daemon read the body as lines, and refuse or skip that one line. */
const BROKEN_JSON = Buffer.from('{!}');

export interface Receipt {
  readonly accepted: number;
  readonly skipped: number;
  readonly named: readonly LineRefusal[];
  /** This many more lines were refused after the named ones, but it is not known which. */
  readonly unnamed: number;
}

/** A batch of lines that were cut from a file. The daemon reads it as lines, whatever the first one looks like. */
export class LineBatch extends Batch {
  constructor(
    lines: Buffer,
    facts: BatchFacts,
    readonly isLog: boolean,
  ) {
    super(keepAsLines(lines, isLog), facts);
  }

  override split(): Batch[] {
    return super.split().map((half) => new LineBatch(half.body, half.facts, this.isLog));
  }
}

/**
 * A daemon tells the form of a body by its start. A bad line that comes first by chance, such as `[1, 2]`, must not
 * make it read the good lines after it as an array, or as UTF-16.
 */
export function keepAsLines(lines: Buffer, isLog: boolean): Buffer {
  const start = skipPadding(lines, 0, lines.length);
  const reframer = new Reframer(isLog ? logFormChooser([lines]) : undefined);
  const first = lines.subarray(start, lines.indexOf(NEWLINE, start));
  // A daemon of version 0.1.0 takes even `[INFO] start` for the start of an array.
  const isBracketedText = first.indexOf('[') === 0 && !first.includes('|');
  if (isLog || (isUtf8(first) && !isBracketedText)) {
    reframer.push(lines);
    if (!reframer.form) reframer.end();
  }
  if (reframer.form === 'lines' && reframer.encoding === 'UTF-8') return lines;
  return Buffer.concat([lines.subarray(0, start), BROKEN_JSON, lines.subarray(start)]);
}

/**
 * Works out which lines were refused. A daemon names at most 20, and none in its reply to a repeated batch. The others
 * are found here by the same rules, and are named only if their number agrees with the daemon's. Only the daemon
 * can judge the lines of a log.
 */
export function receiptOf(batch: Batch, reply: Acknowledgement, isLog: boolean): Receipt {
  const { isDuplicate, accepted, skipped, rejected, rejects } = reply;
  const told = { accepted, skipped, named: rejects, unnamed: rejected - rejects.length };
  if (isLog || (!isDuplicate && told.unnamed <= 0)) return told;
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the parser is slow to load, and seldom needed
  const { examine } = require('./examine.js') as typeof import('./examine.js');
  const { good, bad } = examine(batch.plainBody());
  if (isDuplicate) return { ...told, accepted: good, named: bad };
  const later = bad.filter(({ line }) => line > (rejects.at(-1)?.line ?? 0));
  return later.length === told.unnamed ? { ...told, named: [...rejects, ...later], unnamed: 0 } : told;
}
