import { join } from 'node:path';
import { Follower } from '../../daemon/cli/send/follow/follower.ts';
import { Notices } from '../../daemon/cli/send/follow/notices.ts';
import { StateFile } from '../../daemon/cli/send/follow/state-file.ts';
import { PRODUCER_HEADERS } from '../../protocol/api/producer-headers.ts';
import { scratch } from './scratch.mjs';

export const KILL = new Error('killed');

/** A follower of real files in this process, with a clock that jumps and a daemon that only keeps the lines. */
export class SteppedFollower {
  folder = scratch();
  counted = [];
  said = [];
  producers = new Map();
  nowMs = 0;
  maxRequestBytes = Infinity;
  /** Names what happens to a request: `pass`, `away`, `lostRequest`, `lostReply`, `killBefore` or `killAfter`. */
  fault = () => 'pass';
  #generations = 0;

  path(name) {
    return join(this.folder, name);
  }

  async start(patterns, options) {
    const route = { link: { exchange: async (request) => this.#exchange(request) }, url: 'URL', query: '' };
    const all = { patterns: patterns.map((name) => this.path(name)), maxOpenFiles: 100, route, ...options };
    const notices = new Notices((text) => this.said.push(text.replaceAll(`${this.folder}/`, '')));
    this.stateFile ??= new StateFile(this.path('state'));
    this.follower = new Follower(all, this.stateFile, notices, () => this.nowMs);
    await this.follower.start();
  }

  kill() {
    this.follower?.close();
    this.follower = undefined;
  }

  async step() {
    this.nowMs += await this.follower.step();
  }

  async run(ms = 1000) {
    for (const endMs = this.nowMs + ms; this.nowMs < endMs;) await this.step();
  }

  #exchange(request) {
    const fault = this.fault(request);
    const answer = ['pass', 'lostReply', 'killAfter'].includes(fault) && this.#answer(request);
    if (fault.startsWith('kill')) throw KILL;
    if (fault === 'pass') return { status: answer[0], body: answer[1], retryAfterMs: 0 };
    return { status: undefined, mayHaveArrived: fault !== 'away', message: fault };
  }

  #answer({ path, headers, body }) {
    if (path.startsWith('/v1/producers/')) {
      this.producers.set(path.split('/')[3], { generation: ++this.#generations, expected: 1 });
      return [200, { generation: this.#generations }];
    }
    if (body.length > this.maxRequestBytes) return [413, { code: 'too_large' }];
    const producer = this.producers.get(headers[PRODUCER_HEADERS.producer]);
    const sequence = Number(headers[PRODUCER_HEADERS.sequence]);
    if (!producer) return [404, { code: 'unknown_producer' }];
    if (producer.generation !== Number(headers[PRODUCER_HEADERS.generation])) return [409, { code: 'fenced' }];
    if (sequence > producer.expected) return [409, { code: 'sequence_gap', expected: producer.expected }];
    if (sequence < producer.expected) return [200, { accepted: 0, duplicate: true }];
    producer.expected++;
    const lines = body.toString().split('\n').filter(Boolean);
    this.counted = this.counted.concat(lines);
    return [200, { accepted: lines.length }];
  }
}
