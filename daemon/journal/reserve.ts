import { randomBytes } from 'node:crypto';
import type { Disk } from './disk.js';

const NAME = 'reserve';
const STEP_BYTES = 256 * 1024;

/** A file that only takes up room, so that one checkpoint can still be written on a full disk. Nothing here rejects. */
export class DiskReserve {
  /** The size that it should have. */
  wantedBytes = 0;
  /** Set while the file is being written. */
  filling: Promise<void> | undefined;
  private heldBytes = 0;

  constructor(private readonly disk: Disk) {}

  /** Takes over what the last daemon left. */
  async open(): Promise<void> {
    this.wantedBytes = this.heldBytes = await this.disk.size(NAME).catch(() => 0);
  }

  /** Leaves some slack both ways, so that the file seldom changes. */
  aimAt(checkpointBytes: number): void {
    const neededBytes = checkpointBytes + STEP_BYTES / 2;
    if (neededBytes <= this.wantedBytes && this.wantedBytes <= 4 * neededBytes) return;
    this.wantedBytes = Math.ceil((neededBytes * 1.25) / STEP_BYTES) * STEP_BYTES;
  }

  /** Brings the file to its size, as far as there is room. */
  fill(): Promise<void> {
    if (this.heldBytes !== this.wantedBytes)
      this.filling ??= this.write(this.wantedBytes).finally(() => (this.filling = undefined));
    return this.filling ?? Promise.resolve();
  }

  private async write(sizeBytes: number): Promise<void> {
    try {
      const file = await this.disk.open(NAME);
      try {
        // Zeros would take no room on a file system that compresses.
        const filler = randomBytes(STEP_BYTES);
        for (let at = await this.disk.size(NAME); at < sizeBytes; at += filler.length) {
          await file.write(filler.subarray(0, sizeBytes - at), at);
        }
        await file.truncate(sizeBytes);
        this.heldBytes = sizeBytes;
      } finally {
        await file.close();
      }
    } catch {
      // The file keeps the wrong size, so the next call tries again.
    }
  }

  async spend(): Promise<void> {
    this.heldBytes = 0;
    await this.disk
      .remove(NAME)
      .then(() => this.disk.syncFolder())
      .catch(() => undefined);
  }
}
