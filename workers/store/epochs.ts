import { Control, wordOf, Writer } from './layout.js';
import type { SharedMemory } from './memory.js';

/** The workers' epochs at one moment. */
export type Ticket = Int32Array;

/**
 * Batch boundaries. A worker uses slots only between `enter` and `leave`, and learns of removals at `enter`. So
 * once each worker that was in a batch has left it, none still uses a slot that was removed before.
 */
export class Epochs {
  private readonly control: Int32Array;
  private readonly workers: number;

  constructor(memory: SharedMemory) {
    this.control = new Int32Array(memory.control);
    this.workers = memory.limits.workers;
  }

  /** Starts a batch. From here on, even a plain read sees every change of state that came before the last `announce`. */
  enter(worker: number): void {
    Atomics.add(this.control, wordOf(worker, Writer.Epoch), 1);
    Atomics.load(this.control, Control.Removals);
  }

  leave(worker: number): void {
    Atomics.add(this.control, wordOf(worker, Writer.Epoch), 1);
  }

  /** Ends the batch that a dead worker was in. Call it only once its thread has ended. */
  leaveForDead(worker: number): void {
    if (Atomics.load(this.control, wordOf(worker, Writer.Epoch)) & 1) this.leave(worker);
  }

  /** Tells the workers that slots are being removed, and starts a grace period, which `hasPassed` checks. */
  announce(): Ticket {
    Atomics.add(this.control, Control.Removals, 1);
    return this.ticket();
  }

  ticket(): Ticket {
    return Int32Array.from({ length: this.workers }, (_, worker) =>
      Atomics.load(this.control, wordOf(worker, Writer.Epoch)),
    );
  }

  hasPassed(ticket: Ticket): boolean {
    return ticket.every(
      (epoch, worker) => !(epoch & 1) || Atomics.load(this.control, wordOf(worker, Writer.Epoch)) !== epoch,
    );
  }

  /** Whether no worker can have written anything since the ticket was taken. */
  isQuietSince(ticket: Ticket): boolean {
    return ticket.every(
      (epoch, worker) => !(epoch & 1) && Atomics.load(this.control, wordOf(worker, Writer.Epoch)) === epoch,
    );
  }

  get mappingVersion(): number {
    return Atomics.load(this.control, Control.MappingVersion);
  }

  set mappingVersion(version: number) {
    Atomics.store(this.control, Control.MappingVersion, version);
  }

  get evictions(): number {
    return Atomics.load(this.control, Control.Evictions);
  }
}
