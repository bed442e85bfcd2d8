import { readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { startDaemon } from '../support/daemon.mjs';
import { needs } from '../support/programs.mjs';
import { startPrometheus, startVictoriaMetrics } from '../support/prometheus.mjs';
import { until } from '../support/until.mjs';

const alerts = parse(readFileSync(new URL('../../docs/examples/alerts.yml', import.meta.url), 'utf8'));
const NEW_API_ERROR = alerts.groups[0].rules.find(({ alert }) => alert === 'NewApiError').expr;
const STORES = {
  'victoria-metrics': (t) => startVictoriaMetrics(t, ['-dedup.minScrapeInterval=500ms']),
  prometheus: (t) => startPrometheus(t, {}, ['--web.enable-remote-write-receiver']),
};

for (const [program, startStore] of Object.entries(STORES)) {
  t.test(`first and last values in ${program}`, needs(program), async (t) => {
    const store = await startStore(t);
    const reads = (query, value) =>
      until(async () => {
        // VictoriaMetrics would otherwise take some seconds to show a new series.
        await (await fetch(`${store.url}/internal/force_flush`)).text();
        return (await store.value(query)) === value;
      }, `${query} = ${value}`);
    const flags = [`--remote-write.url=${store.url}/api/v1/write`, '--remote-write.interval=500ms'];
    const daemon = await startDaemon(t, [...flags, '--web.enable-admin-api', '--remote-write.label=instance=a']);
    const remove = () => daemon.get('/v1/series?metric=brief', { method: 'DELETE' });

    await daemon.post('{"api":"Fetch","error":"FIRST"}');
    await reads('max_over_time(api_events_total[1m])', 1);
    t.equal(await store.value('min_over_time(api_events_total[1m])'), 0, 'the 0 is kept');
    t.equal(await store.value(NEW_API_ERROR), 1, 'the first error alerts');
    // The subquery has no result until one of its steps lies after the first value.
    const peak = await until(() => store.value('max_over_time(irate(api_events_total[1m])[1m:100ms])'));
    t.ok(peak <= 2, `one event in 500 ms reads ${peak} a second`);

    for (const count of [5, 7]) {
      await daemon.post(`brief:${count}|c`);
      await remove();
      await reads('max_over_time(brief[1m])', count);
    }
    await reads('absent(brief)', 1);
    t.equal((await daemon.scrape())['meterd_remote_write_requests_total{outcome="refused"}'], 0);

    daemon.flags = [...flags, '--remote-write.label=instance=b'];
    await daemon.restart();
    await reads('count(count_over_time(api_events_total{instance="b"}[1m]) > 1)', 1);
    t.strictSame(await store.query(NEW_API_ERROR.replaceAll('_total{', '_total{instance="b",')), [], 'a new name');
  });
}
