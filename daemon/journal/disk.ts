import { constants } from 'node:fs';
import { open, readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';

export interface DiskFile {
  /** Writes all of the bytes, or rejects. */
  write(bytes: Uint8Array, position: number): Promise<void>;
  truncate(sizeBytes: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

/** The data directory. It is passed in, so that a test can make it fail. */
export interface Disk {
  readonly path: string;
  list(): Promise<string[]>;
  read(name: string): Promise<Buffer>;
  size(name: string): Promise<number>;
  /** Makes the file if there is none, and keeps what it holds. */
  open(name: string): Promise<DiskFile>;
  rename(from: string, to: string): Promise<void>;
  /** A file that is not there is no error. */
  remove(name: string): Promise<void>;
  syncFolder(): Promise<void>;
}

/** With `owner`, each file that is opened is given to that user and group. */
export function realDisk(path: string, owner?: { uid: number; gid: number }): Disk {
  return {
    path,
    list: () => readdir(path),
    read: (name) => readFile(join(path, name)),
    size: async (name) => (await stat(join(path, name))).size,
    rename: (from, to) => rename(join(path, from), join(path, to)),
    remove: (name) => rm(join(path, name), { force: true }),
    async open(name) {
      const file = await open(join(path, name), constants.O_RDWR | constants.O_CREAT, 0o640);
      if (owner) await file.chown(owner.uid, owner.gid);
      return {
        async write(bytes, position) {
          for (let done = 0; done < bytes.length;) {
            done += (await file.write(bytes, done, bytes.length - done, position + done)).bytesWritten;
          }
        },
        truncate: (sizeBytes) => file.truncate(sizeBytes),
        sync: () => file.datasync(),
        close: () => file.close(),
      };
    },
    async syncFolder() {
      const folder = await open(path, 'r');
      await folder.sync().finally(() => folder.close());
    },
  };
}
