const CHECK_EVERY_BYTES = 1024 * 1024;

type Collector = (options?: { type: 'minor' }) => void;

/**
 * Bounds the memory of one thread's dead buffers. V8 lets tens of megabytes of them gather in each thread, since they
 * take next to nothing of its own heap. Node's modules for this are loaded on first use, to spare an idle daemon.
 */
export class GarbageLimit {
  private unchecked = 0;
  /** What the thread's buffers took when there was the least garbage among them. */
  private liveBytes = Infinity;
  private collector: Collector | undefined;

  /** `bytesInUse` gives the bytes of buffers that come and go and are known to be alive, such as request bodies. */
  constructor(
    private readonly limitBytes: number,
    private readonly bytesInUse = (): number => 0,
  ) {}

  /** Call it for the bytes of each buffer that the thread receives. */
  note(bytes: number): void {
    if ((this.unchecked += bytes) < CHECK_EVERY_BYTES) return;
    this.unchecked = 0;
    if (this.garbageBytes() <= this.limitBytes) return;
    // Most buffers die young, and collecting only the young objects takes a small part of the time.
    this.gc({ type: 'minor' });
    if (this.garbageBytes() > this.limitBytes) this.collect();
  }

  collect(): void {
    this.gc();
    this.liveBytes = Infinity;
  }

  private garbageBytes(): number {
    const heldBytes = process.getBuiltinModule('v8').getHeapStatistics().external_memory - this.bytesInUse();
    this.liveBytes = Math.min(this.liveBytes, heldBytes);
    return heldBytes - this.liveBytes;
  }

  private get gc(): Collector {
    if (!this.collector) process.getBuiltinModule('v8').setFlagsFromString('--expose-gc');
    return (this.collector ??= process.getBuiltinModule('vm').runInNewContext('gc') as Collector);
  }
}
