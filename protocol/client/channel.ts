import type { Clock } from '../model/clock.js';
import { Accumulator } from './accumulator.js';
import { Dispatcher, type DispatchListener } from './dispatcher.js';
import type { MemoryBudget } from './memory.js';
import type { ClientSettings } from './options.js';
import type { StatsRecorder } from './stats.js';

/** An open batch, and the dispatcher that delivers it once it has closed. */
export class Channel {
  readonly accumulator: Accumulator;
  readonly dispatcher: Dispatcher;

  constructor(
    settings: ClientSettings,
    clock: Clock,
    memory: MemoryBudget,
    recorder: StatsRecorder,
    listener: Pick<DispatchListener, 'settled' | 'description'>,
  ) {
    this.dispatcher = new Dispatcher(settings, clock, {
      ...listener,
      free: () => this.accumulator.closeIfDue(),
      held: (changeBytes) => memory.add(changeBytes),
      retried: () => recorder.retries++,
    });
    this.accumulator = new Accumulator(settings, clock, memory, {
      isFree: () => this.dispatcher.isFree,
      take: (batch, trigger) => {
        recorder.batches[trigger]++;
        this.dispatcher.enqueue(batch);
      },
    });
  }

  /** Resolves when all that was added so far is counted or lost. */
  drain(): Promise<void> {
    this.accumulator.close('flush');
    return this.dispatcher.settledUpTo(this.accumulator.serial);
  }
}

/**
 * The settings of the channel for gauges. Sums may arrive anywhere and in any order. A gauge's last value must arrive last,
 * and at a second daemon it would be shown twice. So gauges go to the first daemon only, one request at a time.
 */
export function inOrder(settings: ClientSettings): ClientSettings {
  return { ...settings, id: `${settings.id}-g`, endpoints: settings.endpoints.slice(0, 1), maxInFlight: 1 };
}
