export type { Labels } from './calls.js';
export { LossError, type LossCode } from './loss-error.js';
export type { ProducerOptions } from './options.js';
export { Producer } from './producer.js';
export { type WatchOptions, watchRequests } from './requests/watch.js';
export type { ProducerStats } from './stats.js';
