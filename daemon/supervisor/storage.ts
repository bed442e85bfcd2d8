import type { Logger } from 'pino';
import type { Libc } from '../../workers/net/libc.js';
import { Budget } from '../../workers/store/budget.js';
import { KnownApis } from '../../workers/store/known-apis.js';
import { createMemory, type SharedMemory } from '../../workers/store/memory.js';
import { Coordinator } from '../commit/coordinator.js';
import { measure } from '../commit/restore.js';
import type { Settings } from '../config/settings.js';
import type { Disk } from '../journal/disk.js';
import { Journal } from '../journal/journal.js';
import { recoverSegment } from '../journal/segments.js';
import { ApiKeeper } from '../meters/api-keeper.js';
import { Evidence } from '../meters/evidence/evidence.js';
import { Meters } from '../meters/meters.js';
import { SpareMemory } from '../meters/spare-memory.js';
import { memoryReleaser } from './footprint.js';
import { LimitWatch } from './limit-watch.js';

/** Sizes the shared memory for the limits and for the journal, and restores the totals. Lock the directory first. */
export async function openStorage(
  currentSettings: () => Settings,
  disk: Disk | undefined,
  libc: Libc | undefined,
  log: Logger,
  onFatal: (error: unknown) => void,
): Promise<{
  memory: SharedMemory;
  coordinator: Coordinator;
  meters: Meters;
  evidence: Evidence;
  limitWatch: LimitWatch;
  apis: ApiKeeper;
}> {
  const settings = currentSettings();
  const segment = disk && (await recoverSegment(disk));
  if (segment?.tornBytes)
    log.warn({ file: segment.name, bytes: segment.tornBytes }, 'left out a write that a crash cut short');
  const limits = {
    workers: settings.workers,
    maxSeries: settings['limits.max-series'],
    maxSeriesPerMetric: settings['limits.max-series-per-metric'],
    maxMemoryBytes: settings['limits.max-memory'],
  };
  const memory = createMemory(limits, measure(segment?.snapshot));
  const coordinator = new Coordinator({
    memory,
    journal: disk && new Journal(disk),
    log,
    eventsMetric: settings['events.metric'],
    eventsTtlMs: settings['events.ttl'],
    statsdTtlMs: settings['statsd.ttl'],
    streamTtlMs: settings['otlp.stream-ttl'],
    zeroFirstMs: settings['web.zero-first'],
    maxProducers: settings['limits.max-producers'],
    producerSilenceMs: settings['limits.producer-silence'],
    intervalMs: () => currentSettings()['journal.interval'],
    lingerMs: () => currentSettings()['journal.linger'],
    maxBufferBytes: () => currentSettings()['journal.append.max-buffer-size'],
    releaseMemory: libc && memoryReleaser(libc),
    onFatal,
  });
  const spare = new SpareMemory(limits.maxMemoryBytes, new Budget(memory, limits.workers));
  const meters = new Meters(coordinator, settings['events.api-label'], spare, log);
  const evidenceOptions = {
    apiLabel: settings['events.api-label'],
    keepsSamples: settings['events.samples'],
    keepsMessages: settings['events.keep-messages'],
  };
  const evidence = new Evidence(coordinator, coordinator.slotView, evidenceOptions, spare, log);
  const limitWatch = new LimitWatch(coordinator, currentSettings, log);
  const apis = new ApiKeeper(coordinator.series, new KnownApis(memory), settings['events.api-label'], log);
  await coordinator.open(segment);
  coordinator.schedule();
  meters.start();
  evidence.start();
  limitWatch.start();
  apis.start();
  return { memory, coordinator, meters, evidence, limitWatch, apis };
}
