import { fileURLToPath } from 'node:url';
import { freePort } from '../../support/ports.mjs';
import { Peer } from './peer.mjs';

export class Baseline extends Peer {
  static id = 'baseline';
  name = 'Node + prom-client';
  samples = /^\w\S* (\S+)$/gm;

  async start() {
    this.udpPort = this.httpPort = await freePort();
    this.scrapeUrl = `http://127.0.0.1:${this.httpPort}/metrics`;
    const server = fileURLToPath(new URL('baseline-server.mjs', import.meta.url));
    await this.launch(process.execPath, [server, String(this.udpPort)]);
  }
}
