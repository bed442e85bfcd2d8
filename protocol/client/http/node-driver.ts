import { Agent, type ClientRequest, request as plainRequest } from 'node:http';
import { Agent as TlsAgent, request as tlsRequest } from 'node:https';
import type { Socket } from 'node:net';
import { connect, type ConnectionOptions } from 'node:tls';
import type { ConnectOptions, HttpDriver, HttpRequest, RequestEvents } from './driver.js';

/** An idle connection is closed after this long, as undici does, so that a server seldom closes it under a request. */
const IDLE_MS = 4000;

/**
 * The driver for a process in which undici cannot run, because Node's own HTTP parser needs no WebAssembly. It also
 * suits a command that makes few and large requests, because it is much quicker to load.
 */
export class NodeDriver implements HttpDriver {
  private readonly isSecure: boolean;
  private readonly agent: Agent;

  constructor(
    private readonly origin: string,
    options: ConnectOptions,
  ) {
    const pooling = { keepAlive: true, timeout: IDLE_MS };
    const createConnection = (target: ConnectionOptions): Socket => connect({ ...target, ...options() });
    this.isSecure = origin.startsWith('https:');
    this.agent = this.isSecure ? Object.assign(new TlsAgent(pooling), { createConnection }) : new Agent(pooling);
  }

  send({ body, ...head }: HttpRequest, events: RequestEvents): void {
    const { isSecure, agent } = this;
    let request: ClientRequest;
    try {
      request = (isSecure ? tlsRequest : plainRequest)(this.origin, { ...head, agent });
    } catch (error) {
      return events.onEnd(error as Error);
    }
    request.on('error', (error) => events.onEnd(error));
    request.on('socket', (socket) => {
      if (request.reusedSocket) events.onWrite();
      else socket.prependOnceListener(isSecure ? 'secureConnect' : 'connect', () => events.onWrite());
    });
    request.on('response', (reply) => {
      events.onHead(reply.statusCode!, reply.headers);
      reply.on('data', (chunk: Buffer) => events.onData(chunk));
      reply.on('error', (error) => events.onEnd(error));
      reply.on('end', () => events.onEnd());
    });
    request.end(body);
  }

  destroy(): void {
    this.agent.destroy();
  }
}
