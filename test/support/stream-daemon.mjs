import { FaultyDisk } from './faulty-disk.mjs';
import { openJournaled } from './journaled.mjs';
import { rowsOf } from './worker.mjs';

const realNow = Date.now;

/** A journaled coordinator whose time, both its own and the Unix time, moves only when a test says so. */
export class StreamDaemon {
  /** In Unix seconds. */
  now = 1_800_000_000;
  disk = new FaultyDisk();
  /** The process that runs now, as `openJournaled` gives it. */
  process;
  #options;
  #starts = 0;

  /** It stands in for `Date.now` until the end of the test `t`. */
  static async start(t, options = {}, files = {}) {
    const daemon = new StreamDaemon();
    Date.now = () => daemon.now * 1000;
    t.teardown(() => (Date.now = realNow));
    daemon.#options = options;
    daemon.disk.replaceAll(files);
    await daemon.#open();
    return daemon;
  }

  get figures() {
    return this.process.coordinator.figures.otlp;
  }

  /** Points are of this moment, unless they have a `time`. */
  post(points, digest) {
    const timed = [points].flat().map((point) => ({ time: this.now, ...point }));
    return this.process.postPoints(timed, digest);
  }

  wait(seconds) {
    this.now += seconds;
    this.process.clock.advance(seconds * 1000);
  }

  /** What a scrape would show. */
  async shown() {
    await this.process.coordinator.sweep();
    return this.process.shown();
  }

  row(name) {
    return rowsOf(this.process.coordinator).find((row) => row.name === name);
  }

  /** Stops cleanly, or with `crashes` cuts the power, and starts again after `downSeconds`. A start takes a second. */
  async restart({ downSeconds = 0, crashes = false } = {}) {
    if (!crashes) await this.process.coordinator.close();
    this.disk.cutPower();
    this.now += downSeconds + 1;
    await this.#open();
  }

  /** Posts on a full disk, and returns once the journal is written again, which takes a second. */
  async postInVain(points, digest) {
    this.disk.capacityBytes = 0;
    const reply = await this.post(points, digest);
    this.disk.capacityBytes = Infinity;
    this.wait(1);
    // The first may only meet the end of the commit that has failed.
    for (let sweeps = 0; sweeps < 2; sweeps++) await this.process.coordinator.sweep();
    return reply;
  }

  /** What an earlier process still asks of the disk never happens. */
  async #open() {
    const start = ++this.#starts;
    const disk = this.disk.mount(() => (start === this.#starts ? undefined : new Promise(() => {})));
    this.process = await openJournaled(disk, this.#options);
  }
}
