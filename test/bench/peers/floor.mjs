import { freePort } from '../../support/ports.mjs';
import { native, withReadBuffer } from '../native.mjs';
import { Peer } from './peer.mjs';

/** A C program that only receives. */
export class Floor extends Peer {
  static id = 'floor';
  name = 'recvmmsg only';
  unit = 'packets';
  lagMs = 400;

  async start() {
    this.udpPort = await freePort();
    await this.launch(native('floor'), [String(this.udpPort)], { env: withReadBuffer() });
  }

  async total() {
    return Number(/(\d+)\n$/.exec(this.output)?.[1]);
  }
}
