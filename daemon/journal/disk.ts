import { constants, readSync } from 'node:fs';
import { open, readdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { SegmentSource } from '../../protocol/journal/window.js';
import { codeOf, MeterdError } from '../../protocol/model/error.js';

export interface DiskFile {
  /** Writes all of the bytes, or rejects. */
  write(bytes: Uint8Array, position: number): Promise<void>;
  truncate(sizeBytes: number): Promise<void>;
  sync(): Promise<void>;
  /** Its size if it is the file that has `name` in the data directory now; nothing if it was removed or replaced. */
  sizeAt(name: string): Promise<number | undefined>;
  close(): Promise<void>;
}

/** A file that is open for reading. */
export interface OpenSource extends SegmentSource {
  close(): Promise<void>;
}

/** The data directory. It is passed in, so that a test can make it fail. */
export interface Disk {
  readonly path: string;
  list(): Promise<string[]>;
  read(name: string): Promise<OpenSource>;
  size(name: string): Promise<number>;
  /** Makes the file if there is none, and keeps what it holds. */
  open(name: string): Promise<DiskFile>;
  rename(from: string, to: string): Promise<void>;
  /** A file that is not there is no error. */
  remove(name: string): Promise<void>;
  syncFolder(): Promise<void>;
  /** Makes and locks the directory again if it was removed or replaced. */
  reclaim?(): Promise<void> | void;
}

/** With `owner`, each file that is opened is given to that user and group. */
export function realDisk(path: string, owner?: { uid: number; gid: number }): Disk {
  return {
    path,
    list: () => readdir(path),
    size: async (name) => (await stat(join(path, name))).size,
    rename: (from, to) => rename(join(path, from), join(path, to)),
    remove: (name) => rm(join(path, name), { force: true }),
    async read(name) {
      const file = await open(join(path, name), 'r');
      return {
        sizeBytes: (await file.stat()).size,
        read(target, position) {
          for (let done = 0, count; done < target.length; done += count) {
            count = readSync(file.fd, target, done, target.length - done, position + done);
            if (count === 0) throw new MeterdError('journal_changed', `${join(path, name)} shrank while it was read`);
          }
        },
        close: () => file.close(),
      };
    },
    async open(name) {
      const file = await open(join(path, name), constants.O_RDWR | constants.O_CREAT, 0o640);
      if (owner) await file.chown(owner.uid, owner.gid);
      const { dev, ino } = await file.stat({ bigint: true });
      return {
        async write(bytes, position) {
          for (let done = 0; done < bytes.length;) {
            done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
          }
        },
        truncate: (sizeBytes) => file.truncate(sizeBytes),
        sync: () => file.datasync(),
        async sizeAt(name) {
          const found = await stat(join(path, name), { bigint: true }).catch((error) => {
            if (!['ENOENT', 'ENOTDIR', 'ESTALE'].includes(codeOf(error) ?? '')) throw error;
          });
          return found?.dev === dev && found.ino === ino ? Number(found.size) : undefined;
        },
        close: () => file.close(),
      };
    },
    async syncFolder() {
      const folder = await open(path, 'r');
      await folder.sync().finally(() => folder.close());
    },
  };
}
