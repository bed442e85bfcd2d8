import { seededRandom } from './random.mjs';
import { sourceOf } from './segment-source.mjs';

export function systemError(code, syscall) {
  return Object.assign(new Error(`${code}: ${syscall}`), { code, syscall });
}

/** A data directory in memory, which keeps no more promises than POSIX makes. */
export class FaultyDisk {
  capacityBytes = Infinity;
  /** As on btrfs and ZFS, where even a write over old bytes needs room. */
  copiesOnWrite = false;
  /** By name: `{ bytes, synced, unsynced }`, that is what a read sees, what is safe, and the changes between them. */
  #files = new Map();
  #syncedFiles = new Map();
  #unsyncedEntries = [];
  #random;

  constructor(random = seededRandom(1), files = {}) {
    this.#random = random;
    this.replaceAll(files);
  }

  get usedBytes() {
    return [...this.#files.values()].reduce((sum, { bytes }) => sum + bytes.length, 0);
  }

  /** The bytes of each file, by name. */
  get files() {
    return Object.fromEntries([...this.#files].map(([name, { bytes }]) => [name, bytes]));
  }

  /** As `rm -r` would, and for good. `files` then take their place. */
  replaceAll(files = {}) {
    const entries = Object.entries(files).map(([name, bytes]) => [name, { bytes, synced: bytes, unsynced: [] }]);
    [this.#files, this.#syncedFiles, this.#unsyncedEntries] = [new Map(entries), new Map(entries), []];
  }

  /** Of all that was not synced, any part is lost: pieces of writes, cuts, and entries of the directory. */
  cutPower() {
    const share = [0, 0.5, 0.9, 1][Math.floor(this.#random() * 4)];
    for (const change of this.#unsyncedEntries.splice(0)) if (this.#random() < 0.5) change(this.#syncedFiles);
    this.#files = new Map(this.#syncedFiles);
    for (const file of this.#files.values()) this.#flush(file, share);
  }

  /**
   * The `Disk` for one process. Each call first awaits `before(call, name)`, which may throw, take long or never end.
   * A write that fails has written some of its bytes, and a sync that fails has lost some. As on Linux,
   * reads may still find those until the power is cut, although no later sync writes them.
   */
  mount(before = () => {}) {
    const call = async (what, name, act, onFailure) => {
      try {
        await before(what, name);
      } catch (error) {
        onFailure?.();
        throw error;
      }
      return act();
    };
    const handle = (name, file) => {
      const nameNow = () => [...this.#files].find(([, each]) => each === file)?.[0] ?? name;
      const some = (bytes) => bytes.subarray(0, Math.floor(this.#random() * (bytes.length + 1)));
      return {
        write: (bytes, at) =>
          call(
            'write',
            nameNow(),
            () => this.#write(file, bytes, at),
            () => this.#write(file, some(bytes), at),
          ),
        truncate: (sizeBytes) => call('truncate', nameNow(), () => this.#change(file, { sizeBytes })),
        sync: () =>
          call(
            'sync',
            nameNow(),
            () => {
              const synced = file.hasPhantoms ? file.unsynced.reduce(changed, file.synced) : file.bytes;
              Object.assign(file, { synced, unsynced: [] });
            },
            () => {
              const { bytes } = file;
              this.#flush(file, 0.7);
              if (this.#random() < 0.7) Object.assign(file, { bytes, hasPhantoms: true });
            },
          ),
        close: () => call('close', nameNow(), () => {}),
        sizeAt: async (at) => (this.#files.get(at) === file ? file.bytes.length : undefined),
      };
    };
    return {
      path: 'memory',
      list: () => call('list', '.', () => [...this.#files.keys()]),
      read: (name) => call('read', name, () => ({ ...sourceOf(this.#find(name).bytes), close: async () => {} })),
      size: (name) => call('size', name, () => this.#find(name).bytes.length),
      open: (name) => call('open', name, () => handle(name, this.#files.get(name) ?? this.#create(name))),
      remove: (name) => call('remove', name, () => this.#changeEntries((files) => files.delete(name))),
      rename: (from, to) =>
        call('rename', from, () => {
          const file = this.#find(from);
          this.#changeEntries((files) => files.set(to, file).delete(from));
        }),
      syncFolder: () =>
        call('sync', '.', () => ([this.#syncedFiles, this.#unsyncedEntries] = [new Map(this.#files), []])),
    };
  }

  #find(name) {
    if (!this.#files.has(name)) throw systemError('ENOENT', 'open');
    return this.#files.get(name);
  }

  #create(name) {
    const file = { bytes: Buffer.alloc(0), synced: Buffer.alloc(0), unsynced: [] };
    this.#changeEntries((files) => files.set(name, file));
    return file;
  }

  #changeEntries(change) {
    change(this.#files);
    this.#unsyncedEntries.push(change);
  }

  #write(file, bytes, at) {
    const roomBytes =
      Math.max(this.capacityBytes - this.usedBytes, 0) + (this.copiesOnWrite ? 0 : Math.max(file.bytes.length - at, 0));
    if (roomBytes > 0) this.#change(file, { at, bytes: Buffer.from(bytes.subarray(0, roomBytes)) });
    if (roomBytes < bytes.length) throw systemError('ENOSPC', 'write');
  }

  #change(file, change) {
    file.bytes = changed(file.bytes, change);
    file.unsynced.push(change);
  }

  #flush(file, share) {
    for (const change of file.unsynced.splice(0)) {
      for (const piece of this.#piecesOf(change)) if (this.#random() < share) file.synced = changed(file.synced, piece);
    }
    file.bytes = file.synced;
  }

  #piecesOf(change) {
    const { at, bytes } = change;
    if (!bytes) return [change];
    const cuts = [0, this.#random(), this.#random(), this.#random(), 1].sort((a, b) => a - b);
    const offsets = cuts.map((cut) => Math.floor(cut * bytes.length));
    return offsets.slice(1).map((end, i) => ({ at: at + offsets[i], bytes: bytes.subarray(offsets[i], end) }));
  }
}

/** A copy of a file's contents, with a write or a cut. */
function changed(contents, { at, bytes, sizeBytes = Math.max(contents.length, at + bytes.length) }) {
  if (!bytes && sizeBytes === contents.length) return contents;
  if (at === 0 && bytes.length === sizeBytes) return bytes;
  const copy = Buffer.concat([contents, Buffer.alloc(0)], sizeBytes);
  bytes?.copy(copy, at);
  return copy;
}
