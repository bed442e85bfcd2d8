import { spawn } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { clientSamples, parseScrape, total } from './exposition.mjs';
import { freePort } from './ports.mjs';
import { scratch } from './scratch.mjs';
import { until } from './until.mjs';

export const MAIN = fileURLToPath(new URL('../../dist/daemon/cli/main.js', import.meta.url));

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** Runs a `meterd` command to its end. */
export async function meterd(args, { input, ...options } = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { cwd: scratch(), timeout: 120_000, ...options });
  const result = { stdout: '', stderr: '' };
  for (const name in result) child[name].setEncoding('utf8').on('data', (text) => (result[name] += text));
  child.stdin.on('error', () => {}).end(input);
  const [status] = await once(child, 'close');
  return { status, ...result };
}

/** Starts the real daemon on loopback, and kills it when the test `t` ends. See `Daemon.create` for the options. */
export async function startDaemon(t, flags = [], options = {}) {
  const daemon = await Daemon.create(flags, options);
  // Only a process that exits by itself writes its coverage.
  t.teardown(() => daemon.stop(process.env.NODE_V8_COVERAGE ? 'SIGTERM' : 'SIGKILL'));
  return daemon.start();
}

/** A daemon process. Its folder and its ports stay the same across restarts. */
export class Daemon {
  /** What the current process has logged. */
  log = '';

  /** `files` are written to its working folder; `command` runs in place of `node MAIN`. */
  static async create(flags = [], { files, env, command = [process.execPath, MAIN] } = {}) {
    const [statsdPort, httpPort, webPort] = [await freePort(), await freePort(), await freePort()];
    const [http, web] = [httpPort, webPort].map((port) => `http://127.0.0.1:${port}`);
    const folder = scratch(files);
    return Object.assign(new Daemon(), { flags, env, command, folder, statsdPort, httpPort, webPort, http, web });
  }

  /** The flags that it is started with; the test's own come last and win. */
  get args() {
    return [
      `--statsd.listen-udp=127.0.0.1:${this.statsdPort}`,
      `--statsd.listen-tcp=127.0.0.1:${this.statsdPort}`,
      `--http.listen-address=127.0.0.1:${this.httpPort}`,
      `--web.listen-address=127.0.0.1:${this.webPort}`,
      '--workers=2',
      ...this.flags,
    ];
  }

  async start() {
    const [program, ...args] = this.command;
    const options = { cwd: this.folder, env: { ...process.env, ...this.env }, stdio: ['ignore', 'ignore', 'pipe'] };
    const child = (this.process = spawn(program, [...args, ...this.args], options));
    this.log = '';
    child.stderr.setEncoding('utf8').on('data', (text) => (this.log += text));
    running.add(child);
    this.exited = once(child, 'close').then(([status, signal]) => {
      running.delete(child);
      return status ?? signal;
    });
    const isReady = () => this.log.includes('meterd is ready');
    await until(() => isReady() || !running.has(child), 'the daemon to be ready', 60_000);
    if (!isReady()) throw new Error(`the daemon ended with ${await this.exited}: ${this.log}`);
    return this;
  }

  /** Returns the exit status, or the name of the signal that ended it. */
  async stop(signal = 'SIGTERM') {
    this.sender?.close();
    this.sender = undefined;
    this.process?.kill(signal);
    return this.exited;
  }

  async restart(signal) {
    await this.stop(signal);
    return this.start();
  }

  path(name) {
    return join(this.folder, name);
  }

  write(name, contents) {
    writeFileSync(this.path(name), contents);
  }

  /** Sends one datagram, always from the same socket. */
  udp(data) {
    this.sender ??= createSocket('udp4').bind(0, '127.0.0.1').unref();
    return new Promise((resolve) => this.sender.send(data, this.statsdPort, '127.0.0.1', resolve));
  }

  /** A request to the ingestion port. */
  post(body, { path = '/v1/events', method = 'POST', headers } = {}) {
    return request(this.http + path, { method, headers, body });
  }

  /** A request to the web port. */
  get(path, options) {
    return request(this.web + path, options);
  }

  async scrape(headers, path = '/metrics') {
    const { status, text } = await this.get(path, { headers });
    if (status !== 200) throw new Error(`the scrape answered ${status}`);
    return parseScrape(text);
  }

  /** The samples that clients made. */
  async series() {
    return clientSamples(await this.scrape());
  }

  /** Waits until `count` lines have arrived since the start, then scrapes. */
  async afterLines(count) {
    await until(async () => total(await this.scrape(), 'meterd_lines_total') >= count, `${count} lines`);
    return this.scrape();
  }
}

async function request(url, options) {
  const reply = await fetch(url, options);
  const text = await reply.text();
  const body = text && reply.headers.get('content-type')?.includes('json') ? JSON.parse(text) : undefined;
  return { status: reply.status, headers: reply.headers, text, body };
}
