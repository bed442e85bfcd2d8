export { LossError, type LossCode } from './loss-error.js';
export type { ProducerOptions } from './options.js';
export { Producer, type Labels } from './producer.js';
export type { ProducerStats } from './stats.js';
