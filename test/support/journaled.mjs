// A coordinator with a journal and one worker, as the daemon wires them, on a disk and a clock that the test holds.
import { Journal } from '../../daemon/journal/journal.ts';
import { recoverSegment } from '../../daemon/journal/segments.ts';
import { measure } from '../../daemon/commit/restore.ts';
import { parseMapping } from '../../protocol/mapping/parser.ts';
import { ceilingBytes, cellBytes } from '../../workers/store/layout.ts';
import { ManualClock } from './manual-clock.mjs';
import { pointRequest } from './points.mjs';
import { makeCoordinator, makeMemory, makeWorker, shown } from './worker.mjs';

/** `latency` is a histogram with classic and native buckets, and `brief` expires after 5 s. Other timers are summaries. */
export const MAPPING_FILE = `mappings:
  - match: latency
    name: latency
    observer_type: histogram
    histogram_options: { buckets: [0.1, 1], native_histogram_bucket_factor: 1.1 }
  - { match: brief, name: brief, ttl: 5s }
`;
const MAPPING = parseMapping(MAPPING_FILE, 'mapping.yml').config;

/** `disk` is mounted. `isTiny` leaves out most of the memory's slack, which is slow to reserve. The other options go to the coordinator. */
export async function openJournaled(
  disk,
  { minSegmentBytes, limits, isTiny, mapping = MAPPING, scanner, ...options } = {},
) {
  const { clock = new ManualClock() } = options;
  const segment = await recoverSegment(disk);
  const { slots, heapBytes, cells } = measure(segment?.snapshot);
  const lessBytes = isTiny ? ceilingBytes(0) - (6 << 20) : 0;
  const lessCells = Math.floor(lessBytes / cellBytes(1));
  const memory = makeMemory(limits, { slots, heapBytes: heapBytes - lessBytes, cells: cells - lessCells });
  const journal = new Journal(disk, minSegmentBytes);
  const coordinator = makeCoordinator(memory, { journal, clock, ...options });
  await coordinator.open(segment);
  const worker = makeWorker(memory, 0, { mapping, ...(scanner && { scanner }) });
  return {
    coordinator,
    journal,
    clock,
    segment,
    /** Counts lines with no acknowledgement. */
    send: worker.send,
    /** Resolves to the reply to a batch. */
    post: (lines, origin) => coordinator.submit({ type: 'batch', changes: worker.batch(lines).changes, origin }),
    /** Likewise for OpenTelemetry's points. Requests with the same `digest` are one request. */
    postPoints: (points, digest) => coordinator.submit(pointRequest(worker, points, digest)),
    join: async (id, token) => (await coordinator.submit({ type: 'join', id, token })).generation,
    /** Removes a metric's series. */
    remove(name) {
      const { refs, lastId } = coordinator.series.list();
      const chosen = [...refs].filter((ref) => coordinator.series.name(ref) === name);
      return coordinator.submit({ type: 'remove', refs: chosen, lastId });
    },
    shown: () => shown(coordinator),
  };
}
