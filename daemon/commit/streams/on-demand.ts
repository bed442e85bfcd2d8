import { type RecordSink, RecordType } from '../../../protocol/journal/records.js';
import type { Snapshot } from '../../../protocol/journal/snapshot.js';
import type { Recorder } from '../../journal/recorder.js';
import type { RecordKeeper } from '../record-keeper.js';
import { OUTCOMES, type StreamFigures } from './figures.js';
import type { Streams } from './streams.js';

const NONE: StreamFigures = {
  streams: 0,
  forgotten: 0,
  bytes: 0,
  points: Object.fromEntries(OUTCOMES.map((name) => [name, 0])),
};

/** Stands for `Streams`, whose code is loaded only for a first point or a stored one. */
export class StreamsOnDemand implements RecordKeeper {
  private streams: Streams | undefined;

  constructor(private readonly make: (module: typeof import('./streams.js')) => Streams) {}

  get storedBytes(): number {
    return this.streams?.storedBytes ?? 0;
  }

  get figures(): StreamFigures {
    return this.streams?.figures ?? NONE;
  }

  add(points: Float64Array, journal: Recorder | undefined): ReturnType<Streams['add']> {
    return this.load().add(points, journal);
  }

  commit(): void {
    this.streams?.commit();
  }

  undo(): void {
    this.streams?.undo();
  }

  restore(snapshot: Snapshot): void {
    const isOfStreams = (type: RecordType): boolean => type >= RecordType.Stream && type <= RecordType.Resource;
    if (snapshot.recordTypes.some(isOfStreams)) this.load().restore(snapshot);
  }

  sweep(journal: RecordSink | undefined): Iterable<void> {
    return this.streams?.sweep(journal) ?? [];
  }

  copyTo(segment: RecordSink): Iterable<void> {
    return this.streams?.copyTo(segment) ?? [];
  }

  private load(): Streams {
    // eslint-disable-next-line @typescript-eslint/no-require-imports -- an idle daemon never pays for it
    return (this.streams ??= this.make(require('./streams.js') as typeof import('./streams.js')));
  }
}
