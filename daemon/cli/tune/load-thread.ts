import { parentPort } from 'node:worker_threads';
import { type Load, LoadGenerator, type LoadResult } from './load.js';

/** A load to prepare, then `measure`, then `close`. Each gets one reply. */
export type Order = Load | 'measure' | 'close';

let generator: LoadGenerator;

function obey(order: Order): Promise<LoadResult | void> {
  if (typeof order === 'string') return generator[order]();
  generator = new LoadGenerator(order);
  return generator.leadIn();
}

parentPort!.on('message', (order: Order) => void obey(order).then((reply) => parentPort!.postMessage(reply)));
