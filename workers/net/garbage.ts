const CHECK_EVERY_BYTES = 1024 * 1024;

/**
 * Bounds the memory of one thread's dead buffers. V8 lets tens of megabytes of them gather in each thread, since they
 * take next to nothing of its own heap. Node's modules for this are loaded on first use, to spare an idle daemon.
 */
export class GarbageLimit {
  private unchecked = 0;
  /** What the thread's buffers took when there was the least garbage among them. */
  private liveBytes = Infinity;
  private collector: (() => void) | undefined;

  constructor(private readonly limitBytes: number) {}

  /** Call it for the bytes of each buffer that the thread receives. */
  note(bytes: number): void {
    if ((this.unchecked += bytes) < CHECK_EVERY_BYTES) return;
    this.unchecked = 0;
    const heldBytes = process.getBuiltinModule('v8').getHeapStatistics().external_memory;
    this.liveBytes = Math.min(this.liveBytes, heldBytes);
    if (heldBytes - this.liveBytes > this.limitBytes) this.collect();
  }

  collect(): void {
    if (!this.collector) process.getBuiltinModule('v8').setFlagsFromString('--expose-gc');
    (this.collector ??= process.getBuiltinModule('vm').runInNewContext('gc') as () => void)();
    this.liveBytes = Infinity;
  }
}
