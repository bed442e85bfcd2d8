import { isUtf8 } from 'node:buffer';
import { Batch, type BatchFacts } from '../../../protocol/client/batch.js';
import type { Acknowledgement, LineRefusal } from '../../../protocol/client/attempt.js';
import { Interpreter } from '../../../protocol/lines/interpreter.js';
import { decodeLine, skipPadding } from '../../../protocol/lines/line-text.js';
import { Reframer } from '../../../protocol/lines/reframer.js';
import { NO_MAPPING } from '../../../protocol/mapping/config.js';
import { Mapper } from '../../../protocol/mapping/mapper.js';
import { DEFAULT_API_LABEL, DEFAULT_EVENTS_METRIC } from '../../../protocol/model/names.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import { eachLine } from '../line-cutter.js';

const NEWLINE = 10;
/** Put before a line, this makes the daemon read the body as lines, and refuse that one line as invalid JSON. */
const BROKEN_JSON = Buffer.from('{!}');

export interface Receipt {
  readonly accepted: number;
  readonly named: readonly LineRefusal[];
  /** This many more lines were refused after the named ones, but it is not known which. */
  readonly unnamed: number;
}

/** A batch of lines that were cut from a file. The daemon reads it as lines, whatever the first one looks like. */
export class LineBatch extends Batch {
  constructor(lines: Buffer, facts: BatchFacts) {
    super(keepAsLines(lines), facts);
  }

  override split(): Batch[] {
    return super.split().map((half) => new LineBatch(half.body, half.facts));
  }
}

/**
 * A daemon tells the form of a body by its start. A bad line that comes first by chance, such as `[1, 2]`, must not
 * make it read the good lines after it as an array, or as UTF-16.
 */
function keepAsLines(lines: Buffer): Buffer {
  const start = skipPadding(lines, 0, lines.length);
  const reframer = new Reframer();
  const first = lines.subarray(start, lines.indexOf(NEWLINE, start));
  // A daemon of version 0.1.0 takes even `[INFO] start` for the start of an array.
  const isBracketedText = first.indexOf('[') === 0 && !first.includes('|');
  if (isUtf8(first) && !isBracketedText) {
    reframer.push(lines);
    if (!reframer.form) reframer.end();
  }
  if (reframer.form === 'lines') return lines;
  return Buffer.concat([lines.subarray(0, start), BROKEN_JSON, lines.subarray(start)]);
}

/**
 * Works out which lines were refused. A daemon names at most 20, and none in its reply to a repeated batch. The others
 * are found here by the same rules, and are named only if their number agrees with the daemon's.
 */
export function receiptOf(batch: Batch, { isDuplicate, accepted, rejected, rejects }: Acknowledgement): Receipt {
  if (!isDuplicate && rejected <= rejects.length) return { accepted, named: rejects, unnamed: 0 };
  const { good, bad } = examine(batch.plainBody());
  if (isDuplicate) return { accepted: good, named: bad, unnamed: 0 };
  const later = bad.filter(({ line }) => line > (rejects.at(-1)?.line ?? 0));
  const unnamed = rejected - rejects.length;
  return later.length === unnamed
    ? { accepted, named: [...rejects, ...later], unnamed: 0 }
    : { accepted, named: rejects, unnamed };
}

/** Judges each line as a daemon with the default settings would. */
function examine(body: Buffer): { good: number; bad: LineRefusal[] } {
  const tagStyles = { dogstatsd: true, influxdb: true, librato: true, signalfx: true };
  const options = { tagStyles, eventsMetric: DEFAULT_EVENTS_METRIC, apiLabel: DEFAULT_API_LABEL };
  const interpreter = new Interpreter(options, new Mapper(NO_MAPPING));
  const bad: LineRefusal[] = [];
  let good = 0;
  let line = 0;
  for (const bytes of eachLine(body)) {
    line++;
    const text = decodeLine(bytes);
    if (text === '') continue;
    const meaning = text instanceof Refusal ? text : interpreter.interpret(text);
    if (meaning instanceof Refusal) bad.push({ line, reason: meaning.reason, message: meaning.message });
    else good++;
  }
  return { good, bad };
}
