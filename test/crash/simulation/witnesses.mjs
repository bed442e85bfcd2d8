// The senders of a simulation. Each does something now and then, and knows what it may find in a scrape.
// `check` gets the samples and a moment: 'live' while the journal fails, 'stored' while it is healthy, or 'restart'.
import assert from 'node:assert/strict';

const TTL_MS = 5000;

/** Sends numbered batches of every kind of series, retries them, and joins again now and then. */
export class ProducerWitness {
  /** Batches that are known to have counted. */
  counted = 0;
  isWaiting = false;
  #generation;
  #fencedGeneration;
  #sequence = 1;
  #joins = 0;
  /** The batch at `#sequence`: 'unsent', 'unanswered', or 'stored' if a restart showed that it had counted. */
  #batch = 'unsent';
  /** Whether a start found that batch, but could not make sure that it is on disk. */
  #mayBeLost = false;

  constructor(id) {
    this.id = id;
  }

  get isSettled() {
    return this.#generation !== undefined && this.#batch === 'unsent' && !this.isWaiting;
  }

  act(world) {
    const chance = world.random();
    if (this.#generation && chance < 0.1) return this.#sendStray(world);
    if (this.isWaiting) return;
    if (this.isSettled && chance < 0.2) {
      [this.#fencedGeneration, this.#generation] = [this.#generation, undefined];
      this.#joins++;
    }
    this.goOn(world);
  }

  goOn(world) {
    const { id } = this;
    this.isWaiting = true;
    if (!this.#generation) {
      return world.ask(world.daemon.join(id, `token ${this.#joins}`), (generation) => {
        assert.ok(generation === undefined || generation !== this.#fencedGeneration, 'a generation was issued twice');
        [this.isWaiting, this.#generation, this.#sequence] = [false, generation, 1];
      });
    }
    if (this.#batch === 'unsent') this.#batch = 'unanswered';
    world.ask(this.#post(world, this.#generation, this.#sequence), ({ outcome }) => {
      this.isWaiting = false;
      if (outcome === 'journal_in_doubt' && this.#batch === 'stored') return world.note('a duplicate in doubt');
      this.#mayBeLost = false;
      const expected = this.#batch === 'stored' ? ['duplicate'] : ['done', 'journal_unavailable', 'stale'];
      assert.ok(expected.includes(outcome), `${id} got ${outcome} for a batch that is ${this.#batch}`);
      this.#batch = 'unsent';
      if (outcome === 'done') this.counted++;
      if (outcome === 'done' || outcome === 'duplicate') this.#sequence++;
    });
  }

  check(samples, moment, world) {
    const value = (name) => samples[`${name}{who="${this.id}"}`] ?? 0;
    const batches = value('first');
    if (moment === 'restart') {
      this.isWaiting = false;
      if (this.#mayBeLost && batches === this.counted - 1) [this.#batch, this.counted] = ['unanswered', batches];
      const isFound = this.#batch === 'unanswered' && batches === this.counted + 1;
      if (isFound) [this.#batch, this.counted] = ['stored', batches];
      this.#mayBeLost = this.#batch === 'stored' && (isFound || this.#mayBeLost);
    }
    this.#mayBeLost &&= !world.isIntact;
    assert.equal(batches, this.counted, `the batches of ${this.id}`);
    const names = ['last', 'latency_count', 'latency_native', 'wait_count', ...(moment === 'live' ? [] : ['level'])];
    for (const name of names) assert.equal(value(name), batches, `${name} of ${this.id}`);
    if (moment !== 'restart' || !this.#generation) return;
    const { generation, sequence } = world.daemon.coordinator.producers.list().find(({ id }) => id === this.id);
    assert.deepEqual([generation, sequence], [this.#generation, this.#sequence - (this.#batch === 'stored' ? 0 : 1)]);
  }

  /** A batch that was held up on its way: of an old generation, or a copy of one that was answered. */
  #sendStray(world) {
    const isOld = this.#sequence === 1;
    if (isOld && !this.#fencedGeneration) return;
    const answer = isOld
      ? this.#post(world, this.#fencedGeneration, 1)
      : this.#post(world, this.#generation, this.#sequence - 1);
    world.ask(answer, ({ outcome }) => assert.match(outcome, isOld ? /fenced/ : /duplicate|fenced|journal_in_doubt/));
  }

  #post(world, generation, sequence) {
    const lines = ['first:1|c', `latency:${sequence * 70}|ms`, 'wait:3|ms', 'level:+1|g', 'last:1|c'];
    const text = [...lines.map((line) => `${line}|#who:${this.id}`), 'mixed:1000000|c'].join('\n');
    return world.daemon.post(text, { id: this.id, generation, sequence });
  }
}

/** One series that gets no acknowledgement. A crash may take it back to any value since the last stored one. */
export class SeriesWitness {
  /** The values that it may have on disk, oldest first; undefined where it does not exist. */
  #history = [undefined];
  #shownAt = 0;
  #isRemoving = false;
  #step = 0;

  /** `line` gives the line for a step, and `next` the value after it. */
  constructor(key, line, next = (value, step) => value + step) {
    Object.assign(this, { key, line, next });
  }

  act(world) {
    if (this.#isRemoving) return;
    world.daemon.send(this.line(++this.#step));
    this.#history.push(this.next(this.#history.at(-1) ?? 0, this.#step));
  }

  remove(world) {
    if (this.#isRemoving || world.samples()[this.key] === undefined) return;
    this.#isRemoving = true;
    this.vanish();
    world.ask(world.daemon.remove(this.key), ({ outcome }) => {
      this.#isRemoving = false;
      if (outcome === 'done') this.settle();
      else if (world.samples()[this.key] !== undefined) this.#history.pop();
    });
  }

  vanish() {
    this.#history.push(undefined);
  }

  /** Its last value is on disk. */
  settle() {
    [this.#history, this.#shownAt] = [this.#history.slice(-1), 0];
  }

  check(samples, moment, world) {
    const value = samples[this.key];
    const from = moment === 'restart' ? 0 : this.#shownAt;
    this.#shownAt = this.#history.indexOf(value, from);
    if (this.#shownAt < 0) assert.fail(`${this.key} is ${value}, none of [${this.#history.slice(from).map(String)}]`);
    if (moment === 'live') return;
    // What a start has found may yet be lost, as long as it cannot write.
    const first = world.isIntact ? this.#shownAt : 0;
    this.#history = this.#history.slice(first, moment === 'restart' ? this.#shownAt + 1 : undefined);
    this.#shownAt -= first;
    if (moment === 'restart') this.#isRemoving = false;
  }
}

/** Series that are written once, and may be gone only after the daemon has run for their ttl. */
export class ExpiryWitness {
  #series = [];

  act(world) {
    const n = this.#series.length;
    const witness = new SeriesWitness(`brief{n="${n}"}`, () => `brief:1|c|#n:${n}`);
    witness.act(world);
    this.#series.push({ witness, dueMs: world.uptimeMs + TTL_MS });
  }

  check(samples, moment, world) {
    for (const { witness, dueMs } of this.#series) {
      const mayHaveExpired = world.uptimeMs >= dueMs && samples[witness.key] === undefined;
      if (mayHaveExpired) witness.vanish();
      // A start that cannot write lets series expire in memory alone.
      witness.check(samples, mayHaveExpired && !world.daemon.coordinator.isHealthy ? 'live' : moment, world);
    }
  }
}

/** So many series that sweeps and checkpoints take several slices, frames and writes. */
export class CrowdWitness {
  /** Tells its series from the others, at less cost than their name. */
  static LABEL_BYTES = 'n=""'.length + 20;
  static #LINES = Array.from({ length: 9000 }, (_, i) => `crowd:1|c|#n:${String(i).padStart(20, '0')}`).join('\n');
  #sent = 0;
  #stored = 0;

  act(world) {
    this.#sent += world.daemon.send(CrowdWitness.#LINES);
  }

  settle() {
    this.#stored = this.#sent;
  }

  check({ crowd = 0 }, moment, world) {
    assert.ok(crowd >= this.#stored && crowd <= this.#sent, `crowd is ${crowd}, not ${this.#stored} to ${this.#sent}`);
    if (moment !== 'live' && world.isIntact) this.#stored = crowd;
    if (moment === 'restart') this.#sent = crowd;
  }
}
