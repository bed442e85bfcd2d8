import { setImmediate as turn } from 'node:timers/promises';
import type { JournalEncoder } from '../../protocol/journal/encoder.js';
import { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import { WriteRefusal } from './failures.js';
import type { Appender, Journal } from './journal.js';

const WRITE_AT_BYTES = 128 * 1024;
/** A sync of the live segment may have to wait for one of this file, so each has little to do. */
const SYNC_AT_BYTES = 1024 * 1024;
/** If this much of the commits' entries waits for the file, the checkpoint cannot keep up and is given up. */
const MAX_BACKLOG_BYTES = 64 * 1024 * 1024;

/**
 * Writes the next segment beside the live one, while commits go on. Every commit's entries go into both, and `entries`
 * adds what no commit has touched, a slice at a time. Once it is `file`, a commit can end it and put it in place.
 */
export class BackgroundCheckpoint {
  /** Set when all is written and synced, but for the entries of the latest commits. */
  file: Appender | undefined;
  /** Resolves when `file` is set, and rejects if it never will be. Nothing is then left on disk. */
  readonly written: Promise<void>;
  private spare = AppendBuffer.ofSize(0);
  private givenUp: Error | undefined;

  constructor(
    private readonly journal: Journal,
    private readonly encoder: JournalEncoder,
    entries: Iterator<void>,
  ) {
    this.written = this.write(entries);
  }

  get isBehind(): boolean {
    return this.encoder.out.length > MAX_BACKLOG_BYTES;
  }

  /** Stops it at once. Resolves when its file is gone. */
  async cancel(): Promise<void> {
    this.givenUp = new WriteRefusal('the checkpoint was given up');
    await this.written.then(
      () => this.journal.discard(this.file!),
      () => undefined,
    );
  }

  private async write(entries: Iterator<void>): Promise<void> {
    const file = await this.journal.openCheckpoint();
    try {
      for (let syncedBytes = 0, isDone = false; !isDone;) {
        if (this.givenUp) throw this.givenUp;
        isDone = entries.next().done === true;
        await (isDone || this.encoder.out.length >= WRITE_AT_BYTES ? file.write(this.takeBytes()) : turn());
        if (!isDone && file.position - syncedBytes < SYNC_AT_BYTES) continue;
        syncedBytes = file.position;
        await file.file.sync();
      }
      this.file = file;
    } catch (error) {
      await this.journal.discard(file);
      throw error;
    }
  }

  /** Commits add entries while these bytes are being written, so the encoder gets another buffer. */
  private takeBytes(): Buffer {
    const { encoder } = this;
    encoder.endFrame();
    [this.spare, encoder.out] = [encoder.out, this.spare];
    encoder.out.length = 0;
    return this.spare.contents();
  }
}
