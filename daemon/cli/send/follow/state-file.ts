import { closeSync, constants, existsSync, fsyncSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { parseObject } from '../../../../protocol/api/json-object.js';
import { messageOf, MeterdError } from '../../../../protocol/model/error.js';
import { openLocked } from '../../../journal/lock.js';
import { hashOf } from './content.js';
import type { FollowState } from './state.js';

const VERSION = 1;

/** The file of `--state`. One process has it at a time, and a crash leaves either the old state or the new. */
export class StateFile {
  readonly path: string;
  private readonly lock: number;
  private savedText = '';

  constructor(path: string) {
    let lock: number | undefined;
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.path = existsSync(path) ? realpathSync(path) : join(realpathSync(dirname(path)), basename(path));
      if (statSync(this.path, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is no regular file');
      // The state file is replaced at each save, so it cannot hold the lock itself.
      lock = openLocked(`${this.path}.lock`, constants.O_RDWR | constants.O_CREAT);
    } catch (cause) {
      throw new MeterdError('state', `cannot use --state ${path}: ${messageOf(cause)}`, { cause });
    }
    if (lock === undefined) {
      throw new MeterdError('locked', `another meterd send is using ${path}: stop it, or choose another --state`);
    }
    this.lock = lock;
  }

  /** A file that is unpacked has this name for a moment. */
  get scratchPath(): string {
    return `${this.path}.unpacked`;
  }

  get sizeBytes(): number {
    return this.savedText.length;
  }

  /** Whether `path` is one of the follower's own files, which a pattern may match by accident. */
  owns(path: string): boolean {
    return path.startsWith(this.path) && /^(\.(lock|new|unpacked))?$/.test(path.slice(this.path.length));
  }

  /** Returns nothing at the very first start. It never guesses at a damaged file, which could count lines twice. */
  load(): FollowState | undefined {
    if (!existsSync(this.path)) return undefined;
    let text: string;
    try {
      text = readFileSync(this.path, 'utf8');
    } catch (cause) {
      throw new MeterdError('state', `cannot use --state ${this.path}: ${messageOf(cause)}`, { cause });
    }
    // A save never leaves an empty file, so this one was made ready by hand, as with mktemp.
    if (text === '') return undefined;
    const { version, checksum, state } = parseObject(text);
    if (typeof version === 'number' && version > VERSION) {
      throw new MeterdError('state', `${this.path} was written by a newer meterd, in format ${version}; upgrade`);
    }
    if (version === VERSION && checksum === hashOf(JSON.stringify(state ?? null))) return state as FollowState;
    throw new MeterdError(
      'state',
      `${this.path} is damaged, or is no state file. Remove it to start anew at the end of each file: ` +
        'lines that were not sent yet are then lost',
    );
  }

  /** Returns once the state is on disk. */
  save(state: FollowState): void {
    const text = JSON.stringify(state);
    if (text === this.savedText) return;
    this.savedText = '';
    const draft = `${this.path}.new`;
    const contents = `{"version":${VERSION},"checksum":"${hashOf(text)}","state":${text}}\n`;
    writeFileSync(draft, contents, { mode: 0o600, flush: true });
    renameSync(draft, this.path);
    const folder = openSync(dirname(this.path), 'r');
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
    this.savedText = text;
  }

  close(): void {
    closeSync(this.lock);
  }
}
