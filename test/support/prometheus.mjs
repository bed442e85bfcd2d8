import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { freePort } from './ports.mjs';
import { scratch } from './scratch.mjs';
import { until } from './until.mjs';

/** A job that scrapes `daemon`. */
export function scrapeJob(daemon, settings = {}) {
  const targets = [`127.0.0.1:${daemon.webPort}`];
  return { job_name: 'meterd', scrape_interval: '1s', static_configs: [{ targets }], ...settings };
}

/** Starts a real Prometheus on loopback with `config`, an object, and kills it when the test `t` ends. */
export function startPrometheus(t, config, flags = []) {
  const folder = scratch({ 'prometheus.yml': JSON.stringify(config) });
  const args = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', ...flags];
  return startStore(t, folder, 'prometheus', '--web.listen-address', args);
}

/** The same for VictoriaMetrics, set to show samples as soon as it can. */
export function startVictoriaMetrics(t, flags = []) {
  const args = ['-storageDataPath=data', '-search.latencyOffset=1ms', '-search.disableCache', ...flags];
  return startStore(t, scratch(), 'victoria-metrics', '-httpListenAddr', args);
}

async function startStore(t, folder, program, addressFlag, args) {
  const address = `127.0.0.1:${await freePort()}`;
  let child, exited;
  const prometheus = {
    url: `http://${address}`,
    async start() {
      child = spawn(program, [`${addressFlag}=${address}`, ...args], { cwd: folder, stdio: 'ignore' });
      exited = once(child, 'exit');
      await until(async () => (await fetch(`${this.url}/-/ready`).catch(() => null))?.ok, `${program} to be ready`);
      return this;
    },
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      await exited;
    },
    /** The `result` of an instant query. */
    async query(query) {
      const reply = await (await fetch(`${this.url}/api/v1/query?${new URLSearchParams({ query })}`)).json();
      if (reply.status !== 'success') throw new Error(`${query}: ${reply.error}`);
      return reply.data.result;
    },
    /** The number that a query gives, or undefined. */
    async value(query) {
      const [first] = await this.query(query);
      return first && Number(first.value[1]);
    },
  };
  t.teardown(() => prometheus.stop('SIGKILL'));
  return prometheus.start();
}
