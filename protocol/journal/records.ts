// Typed records: what the parts of the daemon store beside series and producers. The journal knows only that each has a
// key and a value, and that the last one of a key wins.
import { AppendBuffer } from '../wire/append-buffer.js';
import { BadEntry, Cursor } from './cursor.js';

/** docs/journal-format.md has the key and the value of each. */
export const enum RecordType {
  Stream = 1,
  ForgottenStream,
  GaugeStream,
  Gauge,
  Resource,
  Runs,
  Digest,
  Sample,
}

/** What `meterd journal inspect` calls them. */
export const RECORD_NAMES: Readonly<Record<RecordType, string>> = {
  [RecordType.Stream]: 'streams',
  [RecordType.ForgottenStream]: 'forgotten streams',
  [RecordType.GaugeStream]: 'gauge streams',
  [RecordType.Gauge]: 'gauges',
  [RecordType.Resource]: 'resources',
  [RecordType.Runs]: 'runs',
  [RecordType.Digest]: 'digests',
  [RecordType.Sample]: 'samples',
};

/** Each record begins with the lengths of its key and of its value, in two bytes each. */
const LENGTHS_BYTES = 4;
const MAX_BYTES = 0xffff;
const KEPT_BYTES = 64 * 1024;

/** Takes records into the open frame of the journal. */
export interface RecordSink {
  records(type: RecordType, bytes: Uint8Array): void;
  /** Ends the open frame if it is long. What must count together must not have this call in between. */
  endLongFrame(): void;
}

/** Gathers records of one type. For each, call `beginKey`, write to `out`, call `beginValue`, write, and call `end`. */
export class RecordWriter {
  out = AppendBuffer.ofSize(0);
  private start = 0;
  private valueStart = 0;

  constructor(private readonly type: RecordType) {}

  beginKey(): void {
    this.start = this.out.length;
    this.out.int32(0);
  }

  beginValue(): void {
    this.valueStart = this.out.length;
  }

  /** A record with an empty value removes its key. */
  end(): void {
    const { out, start, valueStart } = this;
    const keyBytes = valueStart - start - LENGTHS_BYTES;
    const valueBytes = out.length - valueStart;
    if ((keyBytes | valueBytes) > MAX_BYTES) throw new RangeError('a key or a value of a record is too long');
    out.setInt32(start, keyBytes | (valueBytes << 16));
  }

  /** Hands the records over. Without a sink they are dropped. */
  flush(sink: RecordSink | undefined): void {
    const { out } = this;
    if (out.length === 0) return;
    sink?.records(this.type, out.contents());
    if (out.length > 2 * KEPT_BYTES) this.out = AppendBuffer.ofSize(KEPT_BYTES);
    else out.length = 0;
  }
}

/** Steps through the records that lie in some bytes. */
export class RecordReader {
  readonly key: Cursor;
  readonly value: Cursor;
  private readonly all: Cursor;

  constructor(private readonly bytes: Buffer) {
    [this.key, this.value, this.all] = [new Cursor(bytes), new Cursor(bytes), new Cursor(bytes).seek(0, bytes.length)];
  }

  get isRemoval(): boolean {
    return this.value.at === this.value.end;
  }

  /** What is unread of the key, with one character for each byte. */
  get keyText(): string {
    return this.bytes.toString('latin1', this.key.at, this.key.end);
  }

  /** Moves to the next record, if there is one. Throws a `BadEntry` if that is cut short. */
  next(): boolean {
    const { all } = this;
    if (all.at === all.end) return false;
    const lengths = all.int32();
    this.key.seek(all.skip(lengths & MAX_BYTES), all.at);
    this.value.seek(all.skip(lengths >>> 16), all.at);
    return true;
  }
}

/** Throws a `BadEntry` unless `bytes` are whole records of a known type. */
export function checkRecords(type: number, bytes: Buffer): void {
  if (!(type in RECORD_NAMES)) throw new BadEntry(`a record has the unknown type ${type}`);
  for (const reader = new RecordReader(bytes); reader.next(););
}
