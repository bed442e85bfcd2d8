import { once } from 'node:events';
import { createServer } from 'node:http';
import StatsD from 'hot-shots';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { PATHS } from '../support/paths.mjs';
import { needs } from '../support/programs.mjs';
import { scrapeJob, startPrometheus } from '../support/prometheus.mjs';
import { seededRandom } from '../support/random.mjs';
import { until } from '../support/until.mjs';

const ERRORS = ['NONE', 'NONE', 'NONE', 'TIMED_OUT', 'NOT_FOUND'];
const APIS = ['cart', 'pay', 'search'];

t.test(
  "a service reports through hot-shots under load, and Prometheus has the service's own tally",
  needs('prometheus'),
  async (t) => {
    const daemons = await Promise.all(PATHS.map(([, flags]) => startDaemon(t, flags)));
    const jobs = daemons.map((daemon, i) => scrapeJob(daemon, { job_name: PATHS[i][0] }));
    const prometheus = await startPrometheus(t, { scrape_configs: jobs });
    const clients = daemons.map(
      ({ statsdPort: port }) => new StatsD({ host: '127.0.0.1', port, maxBufferSize: 1400, bufferFlushInterval: 20 }),
    );
    const random = seededRandom(1);
    const tally = {};
    const service = createServer((request, response) => {
      const [api, error] = [request.url.slice(1), ERRORS[Math.floor(random() * ERRORS.length)]];
      tally[`${api} ${error}`] = (tally[`${api} ${error}`] ?? 0) + 1;
      for (const client of clients) client.increment('api_events_total', { api, error });
      response.writeHead(error === 'NONE' ? 200 : 500).end();
    });
    await once(service.listen(0, '127.0.0.1'), 'listening');
    t.teardown(() => service.close().closeAllConnections());

    const user = async (_, id) => {
      for (let i = 0; i < 200; i++)
        await (await fetch(`http://127.0.0.1:${service.address().port}/${APIS[(id + i) % 3]}`)).text();
    };
    await Promise.all(Array.from({ length: 10 }, user));
    await Promise.all(clients.map((client) => new Promise((resolve) => client.close(resolve))));

    for (const [job] of PATHS) {
      await until(
        async () => (await prometheus.value(`sum(api_events_total{job="${job}"})`)) >= 2000,
        'all events',
        60_000,
      );
      const result = await prometheus.query(`sum by (api, error) (api_events_total{job="${job}"})`);
      t.strictSame(
        Object.fromEntries(result.map(({ metric, value }) => [`${metric.api} ${metric.error}`, Number(value[1])])),
        tally,
        job,
      );
    }
  },
);
