// The OpenTelemetry exporters of a simulation. They are witnesses, as those of witnesses.mjs are.
import assert from 'node:assert/strict';

const START = 1_800_000_000 - 1;
const SUCCESS = ['done', 'duplicate'];

/** Sends one request after another, of which each stands for one more event, and repeats each until it succeeds. */
export class ExporterWitness {
  isWaiting = false;
  /** The last request that has succeeded, and the last that was sent. */
  #acknowledged = 0;
  #sent = 0;
  /** Whether a crash has left open if the request after the acknowledged one is on disk. */
  #isInDoubt = false;

  constructor(isDelta) {
    this.isDelta = isDelta;
    this.name = isDelta ? 'delta' : 'cumulative';
  }

  get isSettled() {
    return this.#sent === this.#acknowledged && !this.isWaiting;
  }

  /** It also sends copies: of the request under way, as after a timeout, and of earlier ones that were held up. */
  act(world) {
    const isCopy = this.#sent > 0 && (this.isWaiting || world.random() < 0.2);
    if (isCopy) this.#post(world, Math.max(this.#sent - Math.floor(world.random() * 3), 1));
    else this.goOn(world);
  }

  goOn(world) {
    this.isWaiting = true;
    this.#sent = this.#acknowledged + 1;
    this.#post(world, this.#sent, () => (this.isWaiting = false));
  }

  check(samples, moment) {
    const { name } = this;
    if (moment === 'restart') [this.isWaiting, this.#isInDoubt] = [false, this.#sent > this.#acknowledged];
    const events = samples[`${name}_total`] ?? 0;
    if (!this.#isInDoubt || events !== this.#sent) assert.equal(events, this.#acknowledged, `${name}_total`);
    for (const series of ['wait_count', 'size_count', 'size_native', 'level'])
      assert.equal(samples[`${name}_${series}`] ?? 0, events, `${name}_${series}`);
    assert.equal(samples[`${name}_brief`] ?? events, events, `${name}_brief`);
  }

  #post(world, number, onAnswer) {
    const digest = this.isDelta ? `request ${number}` : undefined;
    world.ask(world.daemon.postPoints(this.#pointsOf(number), digest), ({ outcome }) => {
      onAnswer?.();
      assert.ok([...SUCCESS, 'journal_unavailable', 'stale'].includes(outcome), `${this.name} got ${outcome}`);
      if (outcome === 'duplicate' && number > this.#acknowledged)
        world.note('a retry whose original a crash left open');
      if (SUCCESS.includes(outcome) && number > this.#acknowledged)
        [this.#acknowledged, this.#isInDoubt] = [number, false];
    });
  }

  /** The exponential histogram gains a bucket each time. The level stays live, and the brief gauge soon does not. */
  #pointsOf(number) {
    const { name, isDelta } = this;
    const events = isDelta ? 1 : number;
    const positive = Object.fromEntries(Array.from({ length: events }, (_, i) => [number - i, 1]));
    const common = { resource: name, isDelta, start: START, time: START + 200 * number, value: events };
    return [
      { ...common, name: `${name}_total` },
      { ...common, name: `${name}_wait`, kind: 'Histogram', bounds: [1], counts: [0, events] },
      { ...common, name: `${name}_size`, kind: 'Exponential', scale: 2, positive },
      { ...common, name: `${name}_level`, kind: 'Level' },
      { ...common, name: `${name}_brief`, kind: 'Gauge', isDelta: false, time: START + number / 10, value: number },
    ];
  }
}
