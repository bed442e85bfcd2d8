import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../../support/ports.mjs';
import { findProgram } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { withReadBuffer } from '../native.mjs';
import { Peer } from './peer.mjs';

/** collectd with its StatsD and Prometheus plugins and no other. It reads no tags. */
export class Collectd extends Peer {
  static id = 'collectd';
  static needs = ['collectd'];
  name = 'collectd';
  lagMs = 2100;
  samples = /^collectd_statsd_derive_total\S* (\S+)/gm;

  async start() {
    const [folder, webPort] = [scratch(), await freePort()];
    this.udpPort = await freePort();
    this.scrapeUrl = `http://127.0.0.1:${webPort}/metrics`;
    const config = `
      Hostname "bench"
      FQDNLookup false
      BaseDir "${folder}"
      Interval 1
      LoadPlugin statsd
      LoadPlugin write_prometheus
      <Plugin statsd>
        Host "127.0.0.1"
        Port "${this.udpPort}"
      </Plugin>
      <Plugin write_prometheus>
        Host "127.0.0.1"
        Port "${webPort}"
      </Plugin>\n`;
    const path = join(folder, 'collectd.conf');
    writeFileSync(path, config);
    await this.launch(findProgram('collectd'), ['-f', '-C', path], { env: withReadBuffer() });
  }
}
