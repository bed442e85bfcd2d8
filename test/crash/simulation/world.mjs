import assert from 'node:assert/strict';
import { setImmediate as turn } from 'node:timers/promises';
import { labelText } from '../../../protocol/model/label-text.ts';
import { FaultyDisk, systemError } from '../../support/faulty-disk.mjs';
import { openJournaled } from '../../support/journaled.mjs';
import { ManualClock } from '../../support/manual-clock.mjs';
import { ExporterWitness } from './exporters.mjs';
import { CrowdWitness, ExpiryWitness, ProducerWitness, SeriesWitness } from './witnesses.mjs';

const STEPS = 120;
const MAX_CALM_STEPS = 2000;

/**
 * One schedule. The daemon moves only when the world lets its call to the disk end, so `random` decides all that
 * happens and in which order. Whenever it may have changed, every witness checks what a scrape shows.
 */
export class World {
  /** Absent while it starts or stops. */
  daemon;
  uptimeMs = 0;
  #disk;
  /** What belongs to the running process. A crash replaces it, and the old one's calls never end. */
  #process;
  #failure;
  #limits;
  #producers = ['a', 'b', 'c'].map((id) => new ProducerWitness(id));
  /** All who wait for answers. */
  #senders = [...this.#producers, new ExporterWitness(false), new ExporterWitness(true)];
  #removable = [
    new SeriesWitness('hits', (step) => `hits:${step}|c`),
    new SeriesWitness(
      'depth',
      (step) => `depth:-${step}.5|g`,
      (value, step) => value - step - 0.5,
    ),
  ];
  #witnesses = [
    ...this.#senders,
    ...this.#removable,
    new SeriesWitness('latency_sum', (step) => `latency:${step}|h`),
    new SeriesWitness('mixed without batches', (step) => `mixed:${step}|c`),
    new ExpiryWitness(),
  ];

  /** `note` is told of each fault, so that the test can see that every kind happened. */
  constructor(random, note, hasCrowd, scanner) {
    Object.assign(this, { random, note, scanner });
    this.#disk = new FaultyDisk(random);
    this.#disk.copiesOnWrite = random() < 0.5;
    this.#limits = hasCrowd ? {} : { maxSeries: 100, maxMemoryBytes: 256 << 10 };
    if (hasCrowd) this.#witnesses.push(new CrowdWitness());
  }

  /** Whether the daemon knows that all that it has committed or found is on disk. */
  get isIntact() {
    return this.daemon.journal.isIntact;
  }

  async run() {
    this.#start();
    await this.#calmly(() => this.daemon);
    for (let step = 0; step < STEPS; step++) await this.#step(() => this.#act());

    this.#disk.capacityBytes = Infinity;
    await this.#calmly(() => {
      if (!this.daemon) return false;
      if (!this.daemon.coordinator.isHealthy && this.#process.calls.length === 0) this.#wait(1000);
      const unsettled = this.#senders.filter((sender) => !sender.isSettled);
      if (unsettled.length > 0) void this.daemon.coordinator.sweep();
      for (const sender of unsettled) if (!sender.isWaiting) sender.goOn(this);
      return unsettled.length === 0;
    });
    let isSaved;
    await this.#calmly(() => (this.daemon && this.#stop((saved) => (isSaved = saved)), isSaved !== undefined));
    assert.ok(isSaved, 'a stop on a sound disk saves everything');
    await this.#calmly(() => this.daemon);
    assert.ok(this.daemon.segment.wasClosed && this.daemon.coordinator.isHealthy);
  }

  /** Hears an answer, unless the process has ended by then. */
  ask(answer, hear) {
    const process = this.#process;
    answer.then((result) => process === this.#process && process.answers.push(() => hear(result)));
  }

  samples() {
    const { series } = this.#process;
    const samples = {};
    for (const ref of series.list().refs) {
      if (series.labelBytes(ref).length === CrowdWitness.LABEL_BYTES) {
        samples.crowd = (samples.crowd ?? 0) + series.value(ref);
        continue;
      }
      const { name, value, observed, ...row } = series.row(ref);
      const labels = row.labels.length > 0 ? `{${labelText(row.labels)}}` : '';
      const key = `${name}${observed ? '_sum' : ''}${labels}`;
      assert.ok(!(key in samples), 'no series is shown twice');
      samples[key] = value;
      if (observed) samples[`${name}_count${labels}`] = observed.count;
      if (observed?.native) samples[`${name}_native${labels}`] = observed.native.count;
    }
    samples['mixed without batches'] = (samples.mixed ?? 0) % 1e6 || undefined;
    return samples;
  }

  #act() {
    const { daemon, random } = this;
    const pick = (list) => list[Math.floor(random() * list.length)];
    const chance = random() * 100;
    if (chance < 1) return this.#crash();
    if (chance < 2.2) return this.#endCall(true);
    if (chance < 3.2) return this.#wait(5000);
    if (chance < 6) return this.#wait(Math.floor(random() * 1500));
    if (chance < 6.6) return void (this.#disk.capacityBytes = this.#disk.usedBytes + Math.floor(random() * 600));
    if (chance < 9) return void (this.#disk.capacityBytes = Infinity);
    if (chance < 60 || !daemon) return this.#endCall(false);
    if (chance < 60.3) return this.#stop();
    if (chance < 63) return pick(this.#removable).remove(this);
    if (chance < 71) return void daemon.coordinator.sweep();
    pick(chance < 85 ? this.#senders : this.#witnesses).act(this);
  }

  async #step(action) {
    action();
    await turn();
    if (this.#failure) throw this.#failure;
    const process = this.#process;
    const answers = process.answers.splice(0);
    for (const hear of answers) hear();
    if (this.#process.hasFailed) return this.#crash();
    const moment = this.daemon?.coordinator.isHealthy ? 'stored' : 'live';
    if (!this.daemon || (answers.length === 0 && process.checked === moment)) return;
    process.checked = moment;
    this.#check(moment);
  }

  async #calmly(isDone) {
    for (let steps = 0; !isDone(); steps++) {
      assert.ok(steps < MAX_CALM_STEPS, 'the daemon makes progress on a sound disk');
      await this.#step(() => this.#endCall(false));
    }
  }

  #check(moment) {
    const samples = this.samples();
    for (const witness of this.#witnesses) witness.check(samples, moment, this);
    const batches = this.#producers.reduce((sum, { counted }) => sum + counted, 0);
    assert.equal(Math.floor((samples.mixed ?? 0) / 1e6), batches, 'the batches in a series that others write too');
  }

  #start() {
    // The journal's clock goes on from the next whole second.
    if (this.#process) this.uptimeMs += 1000;
    const process = (this.#process = { clock: new ManualClock(), answers: [], calls: [] });
    const disk = this.#disk.mount((what, name) => {
      const label = `${what} ${name.replace(/-\d+\.log/, '')}`;
      return new Promise((resolve, reject) => process.calls.push({ label, what, resolve, reject }));
    });
    const options = {
      clock: process.clock,
      minSegmentBytes: this.random() < 0.7 ? 0 : 1 << 20,
      limits: this.#limits,
      isTiny: this.#limits.maxSeries !== undefined,
      scanner: this.scanner,
      onFatal: (error) => this.#onFatal(process, error),
    };
    this.daemon = undefined;
    const opening = openJournaled(disk, options).catch(options.onFatal);
    this.ask(opening, (daemon) => {
      if (!(this.daemon = daemon)) return;
      const series = (process.series = daemon.coordinator.series);
      // Only this changes what is shown, so the steps without it need no check.
      const publish = series.publish.bind(series);
      series.publish = () => ((process.checked = undefined), publish());
      if (daemon.segment?.tornBytes) this.note('a torn tail');
      if (!daemon.coordinator.isHealthy) this.note('a start that cannot write');
      this.#check('restart');
    });
  }

  #stop(onStopped) {
    const [process, { coordinator }] = [this.#process, this.daemon];
    const isFull = this.#disk.capacityBytes < Infinity;
    this.daemon = undefined;
    this.ask(
      coordinator.close().catch((error) => this.#onFatal(process, error)),
      (isSaved) => {
        if (isSaved) for (const witness of this.#witnesses) witness.settle?.();
        if (isSaved && isFull) this.note('a clean stop on a full disk');
        onStopped?.(isSaved);
        this.#disk.cutPower();
        this.#start();
      },
    );
  }

  #onFatal(process, error) {
    if (error.code === 'journal_sync_failed') this.note('a failed sync');
    else if (error.code !== 'EIO' || this.daemon) this.#failure ??= error;
    process.hasFailed = true;
  }

  #crash() {
    const { calls, hasFailed } = this.#process;
    for (const { label } of calls) this.note(`a crash before ${label}`);
    if (this.random() < (hasFailed ? 0.3 : 0.7)) this.#disk.cutPower();
    else if (hasFailed && this.random() < 0.5) {
      this.#disk.capacityBytes = this.#disk.usedBytes;
      this.note('a start on a full disk after a failed sync');
    }
    this.#start();
  }

  #endCall(fails) {
    const { calls } = this.#process;
    const [call] = calls.splice(Math.floor(this.random() * calls.length), 1);
    if (!call) return;
    if (fails) this.note(`an error in ${call.label}`);
    if (fails) call.reject(systemError('EIO', call.what));
    else call.resolve();
  }

  #wait(ms) {
    const { clock, calls } = this.#process;
    this.uptimeMs += ms;
    clock.advance(ms);
    if (ms >= 5000) for (const { label } of calls) this.note(`a stall in ${label}`);
  }
}
