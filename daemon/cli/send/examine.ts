import type { LineRefusal } from '../../../protocol/client/attempt.js';
import { decodeLine } from '../../../protocol/lines/line-text.js';
import { Interpreter } from '../../../protocol/lines/interpreter.js';
import { NO_MAPPING } from '../../../protocol/mapping/config.js';
import { Mapper } from '../../../protocol/mapping/mapper.js';
import { DEFAULT_API_LABEL, DEFAULT_EVENTS_METRIC } from '../../../protocol/model/names.js';
import { Refusal } from '../../../protocol/model/refusal.js';
import { eachLine } from '../line-cutter.js';

/** Judges each line as a daemon with the default settings would. */
export function examine(body: Buffer): { good: number; bad: LineRefusal[] } {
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
