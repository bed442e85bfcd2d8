import { parentPort } from 'node:worker_threads';
import { type Load, LoadGenerator } from './load.js';

/** For each trial the thread is sent a load to prepare, then `measure`, then `close`. It answers each message once. */
export type LoadCommand = Load | 'measure' | 'close';

function serve(port: NonNullable<typeof parentPort>): void {
  let generator: LoadGenerator;
  port.on('message', (command: LoadCommand) => {
    const work = typeof command === 'string' ? generator[command]() : (generator = new LoadGenerator(command)).leadIn();
    void work.then((reply) => port.postMessage(reply));
  });
}

serve(parentPort!);
