import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { get } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.mjs';
import { udpPort } from '../kernel.mjs';

/** netdata can take most of this to show 100,000 new series. */
const SETTLE_MS = 60_000;
/**
 * Which datagrams the kernel dropped is unknown, so what they held is an estimate. It is good to this many standard
 * deviations, and to this share besides, because the drops from a stream that goes in a circle are not independent.
 */
const ESTIMATE = { deviations: 6, share: 0.02 };

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/**
 * A receiver under test, and the account of what it was sent. A subclass has `name`, the programs that it `needs`,
 * `start()`, and `samples`: a pattern that captures the values in its scrape which add up to all that it counted.
 */
export class Peer {
  static needs = [];
  /** The field of a tally that `total()` should reach. */
  unit = 'amount';
  /** How long a count may take to show in a scrape. */
  lagMs = 0;
  #sent = 0;
  #dropped = 0;
  #droppedVariance = 0;

  get pid() {
    return this.child.pid;
  }

  /** Starts the peer's process, and waits until it listens. */
  async launch(program, args, { cwd, env } = {}) {
    this.child = spawn(program, args, { cwd, env: { PATH: process.env.PATH, ...env } });
    this.output = '';
    for (const stream of [this.child.stdout, this.child.stderr])
      stream.setEncoding('utf8').on('data', (text) => (this.output = (this.output + text).slice(-2000)));
    running.add(this.child);
    this.exited = once(this.child, 'exit').then(() => running.delete(this.child));
    await until(async () => {
      if (!running.has(this.child)) throw new Error(`${this.name} ended: ${this.output}`);
      return udpPort(this.udpPort).sockets > 0 && (await this.total().then(Number.isFinite, () => false));
    }, `${this.name} to listen`);
  }

  async stop() {
    this.child?.kill('SIGKILL');
    await this.exited;
  }

  /** Scrapes as plain text, without gzip. */
  async scrape() {
    const chunks = [];
    const [reply] = await once(get(this.scrapeUrl, { agent: false, signal: AbortSignal.timeout(120_000) }), 'response');
    for await (const chunk of reply) chunks.push(chunk);
    if (reply.statusCode !== 200) throw new Error(`${this.name} answered a scrape with ${reply.statusCode}`);
    return Buffer.concat(chunks).toString('latin1');
  }

  /**
   * Scrapes and keeps nothing, and returns the milliseconds. To keep a million series' worth would set this process's
   * collector to work, on five threads that take the cores from the peer.
   */
  async skim(url = this.scrapeUrl) {
    const { hostname: host, port, pathname, search } = new URL(url);
    const started = performance.now();
    let status;
    const callback = (length, bytes) => void (status ??= bytes.toString('latin1', 0, length).split(' ', 2)[1]);
    const socket = connect({ host, port, onread: { buffer: Buffer.alloc(1 << 18), callback } });
    socket.write(`GET ${pathname}${search} HTTP/1.1\r\nHost: ${host}:${port}\r\nConnection: close\r\n\r\n`);
    await once(socket, 'close', { signal: AbortSignal.timeout(120_000) });
    if (status !== '200') throw new Error(`${this.name} answered a scrape with ${status}`);
    return performance.now() - started;
  }

  /** Reads a scrape: how many series it shows, and their total. */
  read(text) {
    const shown = { series: 0, total: 0 };
    for (const [, value] of text.matchAll(this.samples)) {
      shown.series++;
      shown.total += Number(value);
    }
    return shown;
  }

  async total() {
    return this.read(await this.scrape()).total;
  }

  /** Enters what a sender has sent into the account, and returns it. `variance` is that of one packet's amount. */
  expect(tally, variance = 0) {
    this.#sent += tally[this.unit];
    if (tally.dropped) this.#dropped += (tally[this.unit] * tally.dropped) / tally.packets;
    if (this.unit === 'amount') this.#droppedVariance += tally.dropped * variance;
    return tally;
  }

  /** Compares the peer's total with what reached its socket. Returns what is wrong, or '' if they agree. */
  async audit() {
    const expected = this.#sent - this.#dropped;
    const margin = ESTIMATE.deviations * Math.sqrt(this.#droppedVariance) + ESTIMATE.share * this.#dropped;
    if (margin) await sleep(this.lagMs);
    for (const deadline = performance.now() + SETTLE_MS; ; await sleep(100)) {
      const isLast = performance.now() > deadline;
      const total = await this.total();
      if (Math.abs(total - expected) <= margin) {
        // From here on the account is exact again.
        [this.#sent, this.#dropped, this.#droppedVariance] = [total, 0, 0];
        return '';
      }
      if (isLast) return `WRONG: shows ${total} of ${Math.round(expected)}`;
    }
  }
}
