import { fstatSync } from 'node:fs';
import { type Logger, pino, stdSerializers, levels } from 'pino';
import { formatRecord, type LogFormat } from './log-line.js';
import { RateLimit } from './rate-limit.js';

const WANTS_METADATA = Symbol.for('pino.metadata');
const MAX_TEXT_LENGTH = 4096;
/** journald cuts a line at 48 KiB and reads the rest as a new one, whose priority a sender could then choose. */
const MAX_RECORD_BYTES = 32 * 1024;
/** What may wait in memory for a reader of stderr that has fallen behind. */
const MAX_BACKLOG_BYTES = 256 * 1024;
const SYSLOG_PRIORITIES: Record<string, number> = { fatal: 2, error: 3, warn: 4, info: 6, debug: 7, trace: 7 };

/**
 * Logs to stderr. A line is written before the call returns, unless the pipe is full. The rate is limited for each
 * message text, so keep that constant and put what varies in fields: `logger.warn({ path }, 'cannot read')`.
 */
export function createLogger(level: string, format: LogFormat): Logger {
  const serializers = { err: stdSerializers.err, error: stdSerializers.err };
  return pino({ level, base: null, timestamp: false, serializers }, new StderrDestination(format));
}

class StderrDestination {
  /** Asks pino to set `lastLevel` and `lastMsg` before each write. */
  readonly [WANTS_METADATA] = true;
  lastLevel = 0;
  lastMsg: unknown;

  private readonly toJournald = isJournalStream();
  private readonly limit = new RateLimit((level, message, count) => {
    this.print(level, 'log lines were left out', { count, like: message ?? 'various messages' });
  });
  private unreadLines = 0;

  constructor(private readonly format: LogFormat) {
    // With its reader gone or its disk full there is nobody to tell, and counting goes on.
    process.stderr.on('error', () => {});
    process.stderr.on('drain', () => this.reportUnread());
    process.on('exit', () => this.limit.endWindow());
  }

  write(json: string): void {
    const level = levels.labels[this.lastLevel];
    const msg = typeof this.lastMsg === 'string' ? clip(this.lastMsg) : '';
    if (level !== 'fatal' && !this.limit.admits(level, msg)) return;
    const record = JSON.parse(json, clipStrings) as Record<string, unknown>;
    const { level: givenLevel, time: givenTime, msg: givenMsg, ...fields } = record;
    // A caller's field never stands in for the line's own.
    if (givenLevel !== this.lastLevel) fields._level = givenLevel;
    if (givenTime !== undefined) fields._time = givenTime;
    this.print(level, typeof givenMsg === 'string' ? givenMsg : msg, fields);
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

  private reportUnread(): void {
    const count = this.unreadLines;
    this.unreadLines = 0;
    if (count > 0) this.print('warn', 'log lines were left out because stderr was not read', { count });
  }
}

function clip(text: string): string {
  return text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text;
}

function clipStrings(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? clip(value) : value;
}

/** systemd names the stream by device and inode, because a process may inherit the variable but not the stream. */
function isJournalStream(): boolean {
  if (!process.env.JOURNAL_STREAM) return false;
  const { dev, ino } = fstatSync(2, { bigint: true });
  return process.env.JOURNAL_STREAM === `${dev}:${ino}`;
}
