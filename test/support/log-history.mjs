import fs from 'node:fs';
import { gzipSync } from 'node:zlib';

/**
 * Writes and rotates one log at random, as a service and logrotate do, and in such a way that no line need be lost.
 * `step` makes about one system call, so that a follower can see each rotation half done.
 */
export class LogHistory {
  /** The lines that are whole. */
  written = [];
  /** The names of the old generations, oldest first. */
  #old = [];
  #position = 0;
  #rotations = 0;
  #rest = '';
  #steps = [].values();

  /** `lineOf(number)` gives a line. An old file is deleted once `isCounted` holds for all its lines. */
  constructor(path, random, { lineOf, isCounted = () => false }) {
    Object.assign(this, { path, random, lineOf, isCounted });
    const pick = (...choices) => choices[Math.floor(random() * choices.length)];
    this.style = {
      rotation: pick('rename', 'rename', 'copytruncate', 'copytruncate without append'),
      names: pick('numbered', 'dated'),
      compression: pick('none', 'at once', 'delayed', 'through .tmp'),
    };
    this.#open();
    // Logs that start alike are the hardest to tell apart.
    this.#append('written before the follower starts\n');
  }

  step() {
    if (!this.#steps.next().done) return;
    this.#steps = this.random() < 0.2 ? this.#rotate() : this.#write();
    this.#steps.next();
  }

  /** Ends what is under way, and the last line. */
  finish() {
    while (!this.#steps.next().done);
    this.#endLine();
    fs.closeSync(this.fd);
  }

  #open() {
    this.fd = fs.openSync(this.path, 'w');
    this.#position = 0;
    this.lines = [];
  }

  #append(text) {
    this.#position += fs.writeSync(this.fd, text, this.#position);
  }

  #endLine() {
    this.#append(this.#rest);
    this.#rest = '';
  }

  *#write() {
    this.#endLine();
    const count = 1 + Math.floor(this.random() ** 3 * 150);
    const lines = Array.from({ length: count }, (_, index) => this.lineOf(this.written.length + index));
    this.written.push(...lines);
    this.lines.push(...lines);
    const text = `${lines.join('\n')}\n`;
    const cut = this.random() < 0.3 ? text.length - 1 - Math.floor(this.random() * 10) : text.length;
    this.#append(text.slice(0, cut));
    this.#rest = text.slice(cut);
    yield;
  }

  *#rotate() {
    const { rotation, names, compression } = this.style;
    const old = this.#old;
    if (old.length > 2 && old[0].lines.every(this.isCounted)) yield fs.rmSync(old.shift().path);
    if (compression === 'delayed' || compression === 'through .tmp') yield* this.#compress(old.at(-1));
    for (const [index, file] of names === 'numbered' ? old.entries() : []) {
      const path = `${this.path}.${old.length - index + 1}${file.path.endsWith('.gz') ? '.gz' : ''}`;
      fs.renameSync(file.path, path);
      yield (file.path = path);
    }
    const path = names === 'numbered' ? `${this.path}.1` : `${this.path}-${20260101 + this.#rotations++}`;
    old.push({ path, lines: this.lines });
    yield* rotation === 'rename' ? this.#rename(path) : this.#copyAndTruncate(path);
    if (compression === 'at once') yield* this.#compress(old.at(-1));
  }

  /** The writer goes on in the old file until it is told to reopen. */
  *#rename(path) {
    yield fs.renameSync(this.path, path);
    if (this.random() < 0.5) yield* this.#write();
    this.#endLine();
    fs.closeSync(this.fd);
    yield this.#open();
  }

  *#copyAndTruncate(path) {
    yield* writeSlowly(path, fs.readFileSync(this.path));
    fs.ftruncateSync(this.fd);
    if (this.style.rotation === 'copytruncate') this.#position = 0;
    this.lines = this.#rest ? this.lines.slice(-1) : [];
    yield;
  }

  *#compress(file) {
    if (!file) return;
    const isDirect = this.style.compression !== 'through .tmp';
    const draft = `${file.path}.${isDirect ? 'gz' : 'tmp'}`;
    yield* writeSlowly(draft, gzipSync(fs.readFileSync(file.path)));
    if (!isDirect) yield fs.renameSync(draft, `${file.path}.gz`);
    fs.rmSync(file.path);
    yield (file.path += '.gz');
  }
}

function* writeSlowly(path, bytes) {
  yield fs.writeFileSync(path, '');
  yield fs.appendFileSync(path, bytes.subarray(0, bytes.length >> 1));
  yield fs.appendFileSync(path, bytes.subarray(bytes.length >> 1));
}
