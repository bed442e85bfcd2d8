import { printable } from '../../protocol/model/printable.js';

export type LogFormat = 'json' | 'logfmt' | 'pretty';

export interface LogRecord {
  time: Date;
  level: string;
  msg: string;
  /** Plain JSON values. None is named `time`, `level` or `msg`. */
  fields: Record<string, unknown>;
}

/** Returns the lines of one record, with nothing in them that a terminal or a log parser would act on. */
export function formatRecord(record: LogRecord, format: LogFormat): string[] {
  const { time, level, msg, fields } = record;
  if (format === 'pretty') return pretty(record).map(printable);
  const all = { time: time.toISOString(), level, msg, ...fields };
  return [printable(format === 'json' ? JSON.stringify(all) : flatten(all).map(pair).join(' '))];
}

/** Returns one line for people to read, followed by the frames of any stack trace. */
function pretty({ time, level, msg, fields }: LogRecord): string[] {
  const pairs: string[] = [];
  const frames: string[] = [];
  for (const field of flatten(fields)) {
    if (/(^|\.)stack$/.test(field[0])) frames.push(...(field[1].match(/^ {4}at .*/gm) ?? []));
    else pairs.push(pair(field));
  }
  return [[time.toTimeString().slice(0, 8), level.toUpperCase().padEnd(5), msg, ...pairs].join(' '), ...frames];
}

/** `{ err: { code } }` becomes `err.code`. */
function flatten(fields: object, prefix = ''): [string, string][] {
  return Object.entries(fields).flatMap(([key, value]: [string, unknown]): [string, string][] => {
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return flatten(value, `${prefix}${key}.`);
    return [[prefix + key, typeof value === 'string' ? value : JSON.stringify(value)]];
  });
}

function pair([key, value]: [string, string]): string {
  const isBare = /^[!-~]+$/.test(value) && !/["=\\]/.test(value);
  return `${key.replace(/[^\w.-]/g, '_') || '_'}=${isBare ? value : JSON.stringify(value)}`;
}
