import { codeOf } from '../../../../protocol/model/error.js';
import { NEWLINE, NO_BYTES } from '../../../../protocol/wire/bytes.js';
import { LineSource } from '../line-source.js';
import { bareLinesWarning, type Wrapper } from '../unwrapper.js';
import { BatchBody } from './body.js';
import { endOfNuls, hasFingerprint, readAt, readInto, tailAt } from './content.js';
import type { FollowedFile } from './followed-file.js';
import type { Notices } from './notices.js';
import type { FileRange, Carry, FollowState, PendingBatch } from './state.js';

/** A batch takes no further file once it has this many bytes. */
const BATCH_BYTES = 1024 * 1024;
/** No read asks for less. An unfinished line is left in its file while it is shorter than this. */
const MIN_READ_BYTES = 128 * 1024;
/** The half line at the end of a file whose writer has moved on is sent after this long. */
const LAST_LINE_PATIENCE_MS = 5000;
/** The limit for the unfinished lines of all logs together, in base64. Each save writes them. */
const MAX_CARRY_CHARS = 16 * 1024 * 1024;

/** Reads the followed files into batches, and names each batch's bytes in the state. */
export class Batcher {
  private readonly memory = Buffer.allocUnsafeSlow(BATCH_BYTES + MIN_READ_BYTES);
  private readonly body = new BatchBody();
  /** The next batch starts with the log after this one, so that a busy log cannot hold up the others. */
  private lastLog = '';

  constructor(
    private readonly state: FollowState,
    private readonly wrapper: Wrapper | undefined,
    private readonly notices: Notices,
  ) {}

  /** Moves the files' offsets on, and makes what lay between the pending batch. Returns nothing if all is read. */
  read(files: readonly FollowedFile[], nowMs: number): BatchBody | undefined {
    const { state, body } = this;
    const ranges: FileRange[] = [];
    const carries: Record<string, Carry> = {};
    body.clear();
    let usedBytes = 0;
    for (const [log, generations] of this.logsInTurn(files)) {
      if (usedBytes >= BATCH_BYTES) break;
      this.lastLog = log;
      if (state.carries[log]) carries[log] = state.carries[log];
      const source = sourceOf(this.wrapper, state.carries[log]);
      for (const [index, file] of generations.entries()) {
        const { record } = file;
        const from = record.offset;
        const isFinished = isAbandoned(file, generations.slice(index + 1), nowMs);
        const hasNoLine = record.frontBytes === 0 || file.isStalled;
        if (hasNoLine && !isFinished && !record.isCut) continue;
        const bytes = this.take(file, this.memory.subarray(usedBytes), isFinished);
        if (bytes?.length) {
          const endsLine = isFinished && file.unreadBytes === 0;
          const lines = source.push(bytes, endsLine).bytes;
          ranges.push({
            fileId: record.id,
            path: record.path,
            from,
            to: record.offset,
            endsLine,
            bodyBytes: lines.length,
          });
          body.add(record.path, lines);
          usedBytes += bytes.length;
        }
        // A newer generation waits for the older, because a line's pieces may lie in both.
        const hasMore = bytes && file.unreadBytes > 0 && !file.isStalled;
        if (hasMore || usedBytes >= BATCH_BYTES) break;
      }
      if (source.hasBareLines) this.notices.once(bareLinesWarning(log, this.wrapper!));
      this.keepCarry(log, carryOf(source));
    }
    if (ranges.length === 0) return undefined;
    const bodyBytes = body.bytes.length;
    state.pending = { ranges, carries, bodyBytes, from: 0, to: bodyBytes, mayHaveArrived: false };
    return body;
  }

  /**
   * Reads the pending batch again after a restart. Blank lines take the place of what is gone, so that all else stays
   * where it was: whichever of the two bodies the daemon counts, no line counts twice. Returns nothing if a file is
   * still there but cannot be read now.
   */
  readAgain(pending: PendingBatch, files: readonly FollowedFile[]): BatchBody | undefined {
    const { body, wrapper } = this;
    const byId = new Map(files.map((file) => [file.record.id, file]));
    const sources = new Map<string, LineSource>();
    body.clear();
    for (const { fileId, path, from, to, endsLine, bodyBytes } of pending.ranges) {
      const file = byId.get(fileId);
      const log = file?.record.log ?? path;
      const source = sources.get(log) ?? sourceOf(wrapper, pending.carries[log]);
      const isGone = !file || file.record.presence === 'gone' || file.record.offset <= from;
      const bytes = isGone ? NO_BYTES : this.readRange(file, from, to);
      if (!bytes) return undefined;
      const isWhole = bytes.length === to - from;
      sources.set(log, isWhole ? source : sourceOf(wrapper));
      const found = source.push(bytes, endsLine && isWhole).bytes;
      // The lines are longer than they were only if --wrapper has changed.
      const lines = found.length <= bodyBytes ? found : NO_BYTES;
      const blanks = Buffer.alloc(bodyBytes - lines.length, NEWLINE);
      // A range that is whole can lack only the start of its first line, which lay in the range before.
      const start = body.bytes.length + (isWhole ? 0 : lines.length);
      if (blanks.length > 0) body.gaps.push({ path, start, end: start + blanks.length });
      body.add(path, Buffer.concat(isWhole ? [blanks, lines] : [lines, blanks]));
    }
    return body;
  }

  /** Returns the logs that have unread bytes, each with its generations. */
  private logsInTurn(files: readonly FollowedFile[]): [string, FollowedFile[]][] {
    const present = files.filter(({ record }) => record.presence !== 'gone');
    const logs = new Map<string, FollowedFile[]>();
    for (const file of present) if (file.unreadBytes > 0) logs.set(file.record.log, []);
    for (const file of present) logs.get(file.record.log)?.push(file);
    const sorted = [...logs].sort(([a], [b]) => (a < b ? -1 : 1));
    return [...sorted.filter(([log]) => log > this.lastLog), ...sorted.filter(([log]) => log <= this.lastLog)];
  }

  /** Reads on into `room`, up to the end of a line where it can. Returns nothing if the file cannot be read. */
  private take(file: FollowedFile, room: Buffer, isFinished: boolean): Buffer | undefined {
    const { record, unreadBytes } = file;
    if (unreadBytes === 0) return undefined;
    try {
      return file.use((fd) => {
        const block = readInto(fd, room.subarray(0, unreadBytes), record.offset);
        const isAll = block.length === unreadBytes;
        let length = isAll && (isFinished || record.isCut) ? block.length : block.lastIndexOf(NEWLINE) + 1;
        const isLong = length === 0 && block.length >= MIN_READ_BYTES;
        // NULs at the very end are room that a writer has set aside, and will fill.
        const isRoom = isLong && file.isCurrent && endOfNuls(fd, record.offset + block.length - 1) >= record.size;
        // The last byte of a long half line stays unread, so that the line can still be ended with its file.
        if (isLong && !isRoom) length = block.length - 1;
        const tail = tailAt(fd, record.offset + length);
        // This check comes after the reads, so it also notices a truncation during them. The next scan deals with it.
        const isShort = block.length < Math.min(room.length, unreadBytes);
        if (isShort || file.isTruncated || !hasFingerprint(fd, record)) {
          file.isVerified = false;
          return NO_BYTES;
        }
        if (isRoom || (isAll && length < block.length)) file.isStalled = true;
        if (length > 0) Object.assign(record, { offset: record.offset + length, tail });
        return block.subarray(0, length);
      });
    } catch (error) {
      this.notices.unreadable(record.path, error);
      return codeOf(error) === 'ENOENT' ? NO_BYTES : undefined;
    }
  }

  private readRange(file: FollowedFile, from: number, to: number): Buffer | undefined {
    try {
      const bytes = file.use((fd) => readAt(fd, from, to - from));
      return file.isIntact() ? bytes : undefined;
    } catch (error) {
      this.notices.unreadable(file.record.path, error);
      return undefined;
    }
  }

  private keepCarry(log: string, carry: Carry | undefined): void {
    const { carries } = this.state;
    delete carries[log];
    if (!carry) return;
    const texts = [carry, ...Object.values(carries)].flatMap((each) => Object.values(each));
    if (texts.reduce((sum, text) => sum + text.length, 0) <= MAX_CARRY_CHARS) carries[log] = carry;
    else this.notices.lost(`the start of a line of ${log}, because too many logs have long unfinished lines`);
  }
}

/** Whether nothing more will be written to the file, so that a half line at its end is all there is of that line. */
function isAbandoned(file: FollowedFile, newer: readonly FollowedFile[], nowMs: number): boolean {
  const { isCut, isCompressed, presence } = file.record;
  if (isCut || file.isCurrent) return false;
  const hasWriterLeft = presence === 'unlinked' || newer.some(({ record }) => record.size > 0);
  return isCompressed || (hasWriterLeft && nowMs - file.changedAtMs >= LAST_LINE_PATIENCE_MS);
}

function sourceOf(wrapper: Wrapper | undefined, carry: Carry = {}): LineSource {
  const parts = Object.entries(carry).map(([name, text]) => [name, Buffer.from(text, 'base64')] as const);
  return new LineSource(wrapper, Object.fromEntries(parts));
}

/** Returns nothing if no line is unfinished. */
function carryOf({ unfinished }: LineSource): Carry | undefined {
  const parts = Object.entries(unfinished).filter(([, bytes]) => bytes?.length);
  return parts.length > 0
    ? Object.fromEntries(parts.map(([name, bytes]) => [name, bytes.toString('base64')]))
    : undefined;
}
