import { brokenBodies } from './http/broken-bodies.mjs';
import { largeBatches } from './http/large-batches.mjs';
import { oneEvent } from './http/one-event.mjs';
import { producerBatches } from './http/producer-batches.mjs';

export const about = 'What batches, single events and broken bodies cost over HTTP';

export async function run(report) {
  for (const part of [producerBatches, oneEvent, largeBatches, brokenBodies]) await part(report);
}
