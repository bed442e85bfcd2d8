/** No single mark needs more than this, even with a new entry in the cache of lines and a new batch. */
const MAX_MARK_BYTES = 128 * 1024;

/** Keeps count of the bytes that a producer holds, against `bufferMemory`. The cache of lines may use a third. */
export class MemoryBudget {
  usedBytes = 0;
  readonly maxCacheBytes: number;
  private readonly waiters: (() => void)[] = [];
  private nextWaiter = 0;
  private isWaking = false;

  constructor(readonly limitBytes: number) {
    this.maxCacheBytes = limitBytes / 3;
  }

  get freeBytes(): number {
    return this.limitBytes - this.usedBytes;
  }

  get isShort(): boolean {
    return this.freeBytes < this.limitBytes / 3;
  }

  get hasRoom(): boolean {
    return this.freeBytes >= Math.min(MAX_MARK_BYTES, this.limitBytes / 2);
  }

  /** `bytes` is negative when memory is freed. */
  add(bytes: number): void {
    this.usedBytes += bytes;
    if (bytes < 0) this.wake();
  }

  /** Resolves when there is room for a mark. */
  room(): Promise<void> {
    return new Promise((resolve) => {
      this.waiters.push(resolve);
      this.wake();
    });
  }

  private wake(): void {
    if (this.isWaking || this.waiters.length === 0) return;
    this.isWaking = true;
    void this.wakeInTurn();
  }

  /** Each waiter makes its mark before the next is woken, so that two never rely on the same free bytes. */
  private async wakeInTurn(): Promise<void> {
    await Promise.resolve();
    while (this.nextWaiter < this.waiters.length && this.hasRoom) {
      this.waiters[this.nextWaiter++]();
      if (this.nextWaiter * 2 >= this.waiters.length) {
        this.waiters.splice(0, this.nextWaiter);
        this.nextWaiter = 0;
      }
      await Promise.resolve();
    }
    this.isWaking = false;
  }
}
