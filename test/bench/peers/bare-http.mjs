import { fork } from 'node:child_process';
import { once } from 'node:events';
import { Peer } from './peer.mjs';

/** A node:http server that only reads and answers. It has no scrape, so it is asked for its count by a message. */
export class BareHttp extends Peer {
  static id = 'bare';
  name = 'bare node:http';
  unit = 'packets';

  async start() {
    this.child = fork(new URL('bare-http-server.mjs', import.meta.url), { execArgv: [], env: {} });
    this.exited = once(this.child, 'exit');
    this.httpPort = await this.#nextMessage();
  }

  total() {
    this.child.send('total');
    return this.#nextMessage();
  }

  async #nextMessage() {
    const [message] = await once(this.child, 'message', { signal: AbortSignal.timeout(60_000) });
    return message;
  }
}
