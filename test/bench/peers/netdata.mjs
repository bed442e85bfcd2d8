import { mkdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../../support/ports.mjs';
import { findProgram } from '../../support/programs.mjs';
import { scratch } from '../../support/scratch.mjs';
import { Peer } from './peer.mjs';

const OTHER_PLUGINS = ['proc', 'diskspace', 'cgroups', 'tc', 'idlejitter', 'timex', 'netdata monitoring'];
// An empty `plugins` folder also keeps it from running the scripts that report usage and ask a cloud about the host.
const FOLDERS = ['config', 'stock config', 'log', 'web', 'cache', 'lib', 'home', 'lock', 'plugins'];

/** netdata as a StatsD server and nothing else, with a minute of history in memory. */
export class Netdata extends Peer {
  static id = 'netdata';
  static needs = ['netdata'];
  name = 'netdata';
  lagMs = 2100;
  samples = /^netdata_statsd_\S*dimension="counter"\S* (\S+)/gm;

  async start() {
    const [folder, webPort] = [scratch({ '.opt-out-from-anonymous-statistics': '' }), await freePort()];
    this.udpPort = await freePort();
    this.scrapeUrl = `http://127.0.0.1:${webPort}/api/v1/allmetrics?format=prometheus&source=as-collected`;
    const config = `
      [global]
        run as user = ${userInfo().username}
        hostname = bench
        process scheduling policy = keep
        OOM score = keep
      [directories]
        ${FOLDERS.map((name) => `${name} = ${folder}`).join('\n')}
      [logs]
        access = none
      [db]
        mode = ram
        retention = 60
      [web]
        bind to = 127.0.0.1:${webPort}
      [ml]
        enabled = no
      [health]
        enabled = no
      [registry]
        enabled = no
      [plugins]
        enable running new plugins = no
        ${OTHER_PLUGINS.map((name) => `${name} = no`).join('\n')}
      [statsd]
        bind to = udp:127.0.0.1:${this.udpPort}
        create private charts for metrics matching = *
        max private charts hard limit = 1000000\n`;
    writeFileSync(join(folder, 'netdata.conf'), config);
    mkdirSync(join(folder, 'cloud.d'));
    writeFileSync(join(folder, 'cloud.d', 'cloud.conf'), '[global]\nenabled = no\n');
    const env = { DO_NOT_TRACK: '1', DISABLE_TELEMETRY: '1' };
    await this.launch(findProgram('netdata'), ['-D', '-c', join(folder, 'netdata.conf')], { cwd: folder, env });
  }
}
