import { fstatSync } from 'node:fs';
import { type Logger, pino, stdSerializers, levels } from 'pino';
import { writeInBackground } from './background-writes.js';
import { formatRecord, type LogFormat } from './log-line.js';
import { RateLimit } from './rate-limit.js';

const WANTS_METADATA = Symbol.for('pino.metadata');
const MAX_TEXT_LENGTH = 4096;
/** journald cuts a line at 48 KiB and reads the rest as a new one, whose priority a sender could then choose. */
const MAX_RECORD_BYTES = 32 * 1024;
/** At most this much waits in memory for a slow reader of stderr. Further lines are dropped and counted. */
const MAX_BACKLOG_BYTES = 256 * 1024;
const SYSLOG_PRIORITIES: Record<string, number> = { fatal: 2, error: 3, warn: 4, info: 6, debug: 7, trace: 7 };

/**
 * Logs to stderr. No call blocks: a pipe with room gets the line at once, and otherwise it waits in memory. The rate is
 * limited for each message text, so keep that constant and put what varies in fields:
 * `logger.warn({ path }, 'cannot read')`.
 */
export function createLogger(level: string, format: LogFormat): Logger {
  return pino({ level, base: null, timestamp: false }, new StderrDestination(format));
}

class StderrDestination {
  /** Asks pino to set the four fields below before each write. Lines are made from them, and pino's JSON is unused. */
  readonly [WANTS_METADATA] = true;
  lastLevel = 0;
  lastMsg: unknown;
  lastObj: Record<string, unknown> = {};
  lastLogger?: Logger;

  private readonly toJournald = isJournalStream();
  private readonly limit = new RateLimit((level, message, count) => {
    this.print(level, 'log lines were left out', { count, like: message ?? 'various messages' });
  });
  private unreadLines = 0;
  private failedLines = 0;

  constructor(private readonly format: LogFormat) {
    // If stderr's reader is gone or its disk is full, the error cannot be reported, and must not end the daemon.
    process.stderr.on('error', () => {});
    process.stderr.on('drain', () => this.reportUnread());
    process.on('exit', () => this.flush());
    writeInBackground(process.stderr, {
      onWritten: () => this.reportFailed(),
      onFailed: (lines) => (this.failedLines += lines),
    });
  }

  /** Logs now how many lines the rate limit has left out. pino calls it for `logger.flush()`. */
  flush(): void {
    this.limit.endWindow();
  }

  write(): void {
    const level = levels.labels[this.lastLevel];
    const msg = typeof this.lastMsg === 'string' ? clip(this.lastMsg) : '';
    if (level !== 'fatal' && !this.limit.admits(level, msg)) return;
    const given = toJsonValue({ ...this.lastLogger?.bindings(), ...this.lastObj }) as Record<string, unknown>;
    const { level: _level, time: _time, msg: givenMsg, ...fields } = given;
    // A caller's `level` or `time` is renamed, so that it cannot pass for the line's own.
    if (_level !== undefined) fields._level = _level;
    if (_time !== undefined) fields._time = _time;
    this.print(level, this.lastMsg === undefined && typeof givenMsg === 'string' ? givenMsg : msg, fields);
  }

  private print(level: string, msg: string, fields: Record<string, unknown>): void {
    if (process.stderr.writableLength > MAX_BACKLOG_BYTES) {
      this.unreadLines++;
      return;
    }
    const record = { time: new Date(), level, msg, fields };
    let lines = formatRecord(record, this.format);
    if (Buffer.byteLength(lines.join('')) > MAX_RECORD_BYTES) {
      lines = formatRecord({ ...record, fields: { fieldsLeftOut: true } }, this.format);
    }
    const prefix = this.toJournald ? `<${SYSLOG_PRIORITIES[level]}>` : '';
    process.stderr.write(Buffer.from(lines.map((line) => `${prefix}${line}\n`).join('')));
  }

  private reportFailed(): void {
    const count = this.failedLines;
    this.failedLines = 0;
    if (count > 0) this.print('warn', 'log lines were left out because stderr could not be written', { count });
  }

  private reportUnread(): void {
    const count = this.unreadLines;
    this.unreadLines = 0;
    if (count > 0) this.print('warn', 'log lines were left out because stderr was not read', { count });
  }
}

function clip(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text;
}

/** Copies a logged value as plain JSON data, with long texts clipped. `parents` are the objects that contain it. */
function toJsonValue(value: unknown, parents: unknown[] = []): unknown {
  if (parents.includes(value)) return '[Circular]';
  const data = value instanceof Error ? stdSerializers.err(value) : ((value as Partial<Date>)?.toJSON?.() ?? value);
  if (typeof data === 'string') return clip(data);
  if (typeof data === 'bigint') return Number(data);
  if (typeof data !== 'object' || data === null) return typeof data === 'function' ? undefined : data;
  const copy = (item: unknown): unknown => toJsonValue(item, [...parents, value]);
  if (Array.isArray(data)) return data.map(copy);
  const entries = Object.entries(data).map(([key, item]) => [key, copy(item)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** systemd names the stream by device and inode, because a process may inherit the variable but not the stream. */
function isJournalStream(): boolean {
  if (!process.env.JOURNAL_STREAM) return false;
  const { dev, ino } = fstatSync(2, { bigint: true });
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`;
}
