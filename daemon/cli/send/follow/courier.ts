import { randomBytes, randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { gzipSync } from 'node:zlib';
import { PRODUCER_HEADERS } from '../../../../protocol/api/producer-headers.js';
import { type AttemptFailure, type AttemptResult, failureOf, resultOf } from '../../../../protocol/client/attempt.js';
import type { Link, LinkReply, NoReply } from '../../../../protocol/client/link.js';
import { VERSION } from '../../../config/version.js';
import { keepAsLines } from '../line-batch.js';
import type { ProducerRecord } from './state.js';

/** A daemon answers 503 after waiting half this long for its disk, so a daemon that is alive answers in time. */
const TIMEOUT_MS = 10_000;

export interface DaemonRoute {
  readonly link: Pick<Link, 'exchange'>;
  readonly url: string;
  /** What follows `partial=true` in the query of a batch. */
  readonly query: string;
  readonly format: string | undefined;
  readonly isGzip: boolean;
}

/** Makes the requests of a producer whose id, generation and sequence are kept in the state. */
export class Courier {
  private joinToken = randomUUID();

  constructor(
    private readonly producer: ProducerRecord,
    readonly route: DaemonRoute,
  ) {}

  async join(): Promise<AttemptFailure | undefined> {
    const answer = await this.aboutProducer('POST', '', { [PRODUCER_HEADERS.joinToken]: this.joinToken });
    if (answer.status !== 200 || !Number.isSafeInteger(answer.body.generation))
      return failureOf(answer, this.route.url);
    Object.assign(this.producer, { generation: answer.body.generation, sequence: 1 });
    this.joinToken = randomUUID();
    return undefined;
  }

  /** Sends whole lines under the producer's sequence. */
  async send(lines: Buffer): Promise<AttemptResult> {
    const { format, isGzip, url } = this.route;
    const plain = keepAsLines(lines, format !== undefined);
    const body = isGzip ? gzipSync(plain, { level: 1 }) : plain;
    const result = resultOf(await this.post(body, this.producer.sequence, isGzip), url);
    if (result.kind === 'counted' && result.wantsDescription) {
      await this.aboutProducer('PUT', '/description', { [PRODUCER_HEADERS.generation]: `${this.producer.generation}` });
    }
    return result;
  }

  /** Asks which sequence the daemon expects, with an empty batch whose own sequence is never the one. */
  async expectedSequence(): Promise<number | AttemptFailure> {
    const answer = await this.post(Buffer.from('\n'), Number.MAX_SAFE_INTEGER, false);
    const expected = answer.status === 409 ? answer.body.expected : undefined;
    return typeof expected === 'number' ? expected : failureOf(answer, this.route.url);
  }

  private post(body: Buffer, sequence: number, isGzip: boolean): Promise<LinkReply | NoReply> {
    const headers = {
      'content-type': 'application/x-ndjson',
      ...(isGzip && { 'content-encoding': 'gzip' }),
      [PRODUCER_HEADERS.producer]: this.producer.id,
      [PRODUCER_HEADERS.generation]: String(this.producer.generation),
      [PRODUCER_HEADERS.sequence]: String(sequence),
    };
    const path = `/v1/events?partial=true${this.route.query}`;
    return this.route.link.exchange({ method: 'POST', path, headers, body }, TIMEOUT_MS);
  }

  private aboutProducer(method: 'POST' | 'PUT', suffix: string, more: object): Promise<LinkReply | NoReply> {
    const path = `/v1/producers/${this.producer.id}${suffix}`;
    const client = `meterd send --follow ${VERSION}`;
    const body = JSON.stringify({ host: hostname(), pid: process.pid, node: process.version, client });
    const headers = { 'content-type': 'application/json', ...more };
    return this.route.link.exchange({ method, path, headers, body }, TIMEOUT_MS);
  }
}

export function newProducerId(): string {
  const host = hostname().replace(/[^\w.-]/g, '_');
  return `${host.slice(0, 64)}-follow-${randomBytes(6).toString('hex')}`;
}
