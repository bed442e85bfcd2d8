// Drives the ingestion pipeline and the coordinator directly, with no sockets.
import { pino } from 'pino';
import { Coordinator } from '../../daemon/commit/coordinator.ts';
import { NO_MAPPING } from '../../protocol/mapping/config.ts';
import { labelText } from '../../protocol/model/label-text.ts';
import { Context } from '../../workers/ingest/context.ts';
import { createMemory } from '../../workers/store/memory.ts';
import { makeScanner } from './scanner.mjs';

const SILENT = pino({ level: 'silent' });

export const LINE_OPTIONS = {
  eventsMetric: 'api_events_total',
  apiLabel: 'api',
  tagStyles: { dogstatsd: true, influxdb: true, librato: true, signalfx: true },
};

/** Shared memory, which can be posted to threads. `stored` is what `measure` gives for a journal. */
export function makeMemory(limits = {}, stored = undefined) {
  const defaults = { workers: 1, maxSeries: 20_000, maxSeriesPerMetric: 20_000, maxMemoryBytes: 16 << 20 };
  return createMemory({ ...defaults, ...limits }, stored);
}

/**
 * The worker with number `id`, in the calling thread. With `scanner: undefined` it has only the plain parser. `logRules`
 * may have `requestRules` and `logFormats`.
 */
export function makeWorker(memory, id = 0, { mapping = NO_MAPPING, labelRules, logRules, onSamples, ...options } = {}) {
  const rejects = [];
  const context = new Context(
    memory,
    id,
    {
      lines: LINE_OPTIONS,
      scanner: 'scanner' in options ? options.scanner : makeScanner(),
      mapping: { config: mapping, labelRules, ...logRules, version: 1 },
      takeMapping() {},
      isSettled: () => false,
      keepsSamples: onSamples !== undefined,
      ...options,
    },
    (message) => (message.type === 'samples' ? onSamples(message) : rejects.push(...(message.rejects ?? []))),
  );
  const sink = context.laneSink('udp');
  return {
    context,
    rejects,
    /** Counts lines as if they were a datagram, and returns how many were not blank. */
    send: (lines, log) => context.countLines(typeof lines === 'string' ? Buffer.from(lines) : lines, sink, log),
    /** Reads lines as if they were a request. Submit its `changes` to the coordinator. */
    batch(lines, log) {
      const batch = context.batchSink('http');
      context.pipeline.enter();
      batch.lines = context.pipeline.feed(Buffer.from(lines), batch, log);
      context.pipeline.leave();
      return batch;
    },
  };
}

/** A coordinator with no timers: call `open` if it has a journal, and `sweep` to bring its series up to date. */
export function makeCoordinator(memory, options = {}) {
  return new Coordinator({
    memory,
    log: SILENT,
    eventsMetric: LINE_OPTIONS.eventsMetric,
    eventsTtlMs: 0,
    statsdTtlMs: 0,
    streamTtlMs: 3_600_000,
    zeroFirstMs: 0,
    maxProducers: 10_000,
    producerSilenceMs: 600_000,
    intervalMs: () => 1000,
    lingerMs: () => 0,
    maxBufferBytes: () => 1_048_588,
    onFatal(error) {
      throw error;
    },
    ...options,
  });
}

export const rowsOf = ({ series }) => Array.from(series.list().refs, (ref) => series.row(ref));

/** What the coordinator shows, as `{ 'name{labels}': value }`. A timer gives `_sum` and `_count`. */
export function shown(coordinator) {
  const samples = {};
  for (const { name, value, observed, ...row } of rowsOf(coordinator)) {
    const labels = row.labels.length > 0 ? `{${labelText(row.labels)}}` : '';
    const own = observed
      ? { [`${name}_sum${labels}`]: value, [`${name}_count${labels}`]: observed.count }
      : { [name + labels]: value };
    for (const key in own) if (Object.hasOwn(samples, key)) throw new Error(`shown twice: ${key}`);
    Object.assign(samples, own);
  }
  return samples;
}

/** Removes every series that the coordinator shows. */
export function removeAll(coordinator) {
  const { refs, lastId } = coordinator.series.list();
  return coordinator.submit({ type: 'remove', refs: [...refs], lastId });
}
