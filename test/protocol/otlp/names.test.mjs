import t from 'tap';
import { labelNameOf, metricNameOf } from '../../../protocol/otlp/names.ts';
import { seriesLabelsOf } from '../../../protocol/otlp/point-series.ts';

t.test("metrics are named as in Prometheus' default translation", async (t) => {
  for (const [name, unit, kind, expected] of [
    ['http.server.request.duration', 's', 'other', 'http_server_request_duration_seconds'],
    ['disk.io', 'By', 'counter', 'disk_io_bytes_total'],
    ['bytes.sent', 'By', 'counter', 'bytes_sent_total'],
    ['total.orders_total', '{order}', 'counter', 'orders_total'],
    ['orders', '1', 'counter', 'orders_total'],
    ['cpu.utilization', '1', 'gauge', 'cpu_utilization_ratio'],
    ['ratio.hit', '1', 'gauge', 'hit_ratio'],
    ['connections', '1', 'other', 'connections'],
    ['speed', 'm/s', 'gauge', 'speed_meters_per_second'],
    ['rate', '{packet}/m', 'gauge', 'rate_per_minute'],
    ['rate', '1/s', 'gauge', 'rate_per_second'],
    ['load', ' % ', 'gauge', 'load_percent'],
    ['heat', '°F', 'gauge', 'heat_F'],
    ['odd', 'constructor/', 'gauge', 'odd_constructor'],
    ['_a__b--c:d.', '', 'gauge', 'a_b_c:d'],
    ['5xx', '', 'counter', '_5xx_total'],
    ['..', 's', 'counter', ''],
  ]) {
    t.equal(metricNameOf(name, unit, kind), expected);
  }
});

t.test('and so are labels', async (t) => {
  const names = { 'http.route': 'http_route', 'a--b': 'a__b', '1st': 'key_1st', _own: 'key_own', 'x😀': 'x_' };
  for (const [key, name] of Object.entries(names)) t.equal(labelNameOf(key), name);
});

t.test('no attribute is lost where names clash', async (t) => {
  const attributes = { 'a.b': 'x', a_b: 'y', empty: '', service: 'db', zone: 'own' };
  const labels = seriesLabelsOf(
    Object.entries(attributes).map(([key, text]) => ({ key, text })),
    Object.entries({ zone: 'other', tier: 'web', service: 'shop' }),
  );
  t.strictSame(Object.fromEntries(labels), {
    a_b: 'x;y',
    service: 'shop',
    exported_service: 'db',
    zone: 'own',
    tier: 'web',
  });
});
