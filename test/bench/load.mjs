// The events that the benchmarks send, packed into datagrams or request bodies ahead of time.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../support/random.mjs';
import { scratch } from '../support/scratch.mjs';
import { sized } from './options.mjs';
import { logNormal, variance, zipf } from './statistics.mjs';

const product = (lefts, rights, glue) =>
  lefts.split(' ').flatMap((left) => rights.split(' ').map((right) => left + glue + right));
const APIS = product(
  'Fetch Create Describe Alter Delete List Commit Expire Renew',
  'Topics Offsets Partitions ConsumerGroups Configs Acls Transactions LogDirs Quotas Tokens Records Leaders Features Users',
  '',
);
const ERRORS = product(
  'LEADER COORDINATOR BROKER REPLICA PARTITION PRODUCER GROUP SESSION REQUEST',
  'NOT_AVAILABLE TIMED_OUT NOT_FOUND FENCED TOO_LARGE CORRUPT LOADING THROTTLED MOVED EXPIRED INVALID NOT_AUTHORIZED OUT_OF_RANGE IN_PROGRESS UNKNOWN',
  '_',
);
export const PAIRS = APIS.length * ERRORS.length;
export const SIZES = [200, PAIRS, 100_000];

/** The most bytes in a packet. It always takes one line. */
const PACKET_BYTES = { single: 0, full: 1432, batch: 16_384 };
export const PACKET_TITLES = { single: 'one line per datagram', full: '1,432-byte datagrams' };
const STREAM_EVENTS = sized(300_000, 10_000);
/** A prime, so that stepping by it visits every series: the busy ones are not neighbours in memory. */
const STRIDE = 7919;

const FORMS = {
  dotted: (api, error, broker, value) => `kafka.broker${broker}.${api}.${error}:${value}|c`,
  tagged: (api, error, broker, value) => `api_events_total:${value}|c|#api:${api},error:${error},broker:${broker}`,
  json: (api, error, broker, value) =>
    `{"api":"${api}","error":"${error}","count":${value},"labels":{"broker":"${broker}"}}`,
  timer: (api, error, broker, value) => `api_request_time:${value}|ms|#api:${api},error:${error},broker:${broker}`,
};

/** A line for the `index`-th series, and what it adds to the total that a scrape shows. */
function event(form, index, random, timings = 1) {
  const api = index % APIS.length;
  const error = (Math.floor(index / APIS.length) + api) % ERRORS.length;
  const count = random() < 0.7 ? 1 : Math.ceil(logNormal(random, 8, 1));
  const timing = () => logNormal(random, 20, 1).toFixed(2);
  const value = form === 'timer' ? Array.from({ length: timings }, timing).join(':') : count;
  const line = FORMS[form](APIS[api], ERRORS[error], 1 + Math.floor(index / PAIRS), value);
  return { line, amount: form === 'timer' ? timings : count };
}

/** Packets that are sent in a circle. */
export class Load {
  packets = [];
  /** Running totals: entry n is for the first n packets. */
  #events = [0];
  #amounts = [0];
  #file;

  /** `nextEvent(index)` gives `{ line, amount }`. As datagrams, the packets come from this many `sockets`. */
  constructor(packet, events, nextEvent, sockets = 16) {
    this.sockets = sockets;
    let [text, amount] = ['', 0];
    const close = (eventsSoFar) => {
      this.packets.push(text);
      this.#events.push(eventsSoFar);
      this.#amounts.push(amount);
      text = '';
    };
    for (let index = 0; index < events; index++) {
      const next = nextEvent(index);
      if (text && text.length + next.line.length >= PACKET_BYTES[packet]) close(index);
      text += `${next.line}\n`;
      amount += next.amount;
    }
    close(events);
    this.eventsPerPacket = events / this.packets.length;
    this.variance = variance(this.packets.map((_, at) => this.tally(at, 1).amount));
  }

  /** What `count` packets hold, from the `first` on. */
  tally(first, count) {
    const { length } = this.packets;
    const upTo = (totals, end) => Math.floor(end / length) * totals[length] + totals[end % length];
    const within = (totals) => upTo(totals, first + count) - upTo(totals, first);
    return { packets: count, events: within(this.#events), amount: within(this.#amounts) };
  }

  /** The packets as native/sender.c reads them. */
  get file() {
    if (!this.#file) {
      const framed = this.packets.map((text) => String.fromCharCode(text.length & 255, text.length >> 8) + text);
      writeFileSync((this.#file = join(scratch(), 'datagrams')), framed.join(''), 'latin1');
    }
    return this.#file;
  }

  /** Removes the file now, and not only when the run ends. */
  discard() {
    if (this.#file) rmSync(this.#file);
    this.#file = undefined;
  }
}

const loads = new Map();

function cached(key, build) {
  if (!loads.has(key)) loads.set(key, build(seededRandom(1)));
  return loads.get(key);
}

/** Frees the loads built so far. */
export function forgetLoads() {
  loads.clear();
}

/** Events for `series` series, chosen by Zipf's law. The forms of counter all carry the same events. */
export function stream(form, series, packet) {
  return cached(`stream ${form} ${series} ${packet}`, (random) => {
    const rank = zipf(random, series);
    return new Load(packet, STREAM_EVENTS, () => event(form, (rank() * STRIDE) % series, random));
  });
}

/** One event for each of `series` series. */
export function census(form, series, packet = 'full') {
  const build = (random) => new Load(packet, series, (index) => event(form, index, random));
  return cached(`census ${form} ${series} ${packet}`, build);
}

/** `values` values for each of `series` timers, in turn and ten to a line. */
export function timings(series, values) {
  const [random, perLine] = [seededRandom(1), 10];
  return new Load('full', (series * values) / perLine, (index) => event('timer', index % series, random, perLine));
}
