import fc from 'fast-check';
import stringWidth from 'string-width';
import t from 'tap';
import { fitted, meterTable as table } from '../../../daemon/cli/top/table.ts';

const meterTable = (meters, width) => table({ meters }, stringWidth, width);
const meter = (api, error, labels = {}) => ({
  api,
  error,
  labels,
  count: 1200,
  m1Rate: 12.5,
  m5Rate: 0.001,
  m15Rate: 0,
  meanRate: 1,
});

t.test('columns line up, also after wide characters', async (t) => {
  t.same(meterTable([meter('注文', 'NONE'), meter(null, 'OVERFLOW', { a: '1', b: '2' })]), [
    'API   ERROR      1M/s   5M/s  15M/s  MEAN/s  COUNT  LABELS',
    '注文  NONE      12.50  <0.01   0.00    1.00   1200',
    '-     OVERFLOW  12.50  <0.01   0.00    1.00   1200  a=1,b=2',
  ]);
});

t.test('an emoji of several code points takes two cells, and is never cut', async (t) => {
  const family = '👩‍👩‍👧';
  t.match(meterTable([meter(family, 'NONE')])[1], `${family}   NONE`);
  t.equal(fitted(family.repeat(3), 4, stringWidth), `${family}…`);
});

t.test('a narrow terminal keeps the rate and the count; a pipe keeps everything', async (t) => {
  const meters = [meter('Fetch', 'NOT_LEADER_OR_FOLLOWER'.repeat(3))];
  t.same(meterTable(meters, 32), ['API    ERROR         1M/s  COUNT', 'Fetch  NOT_LEADER…  12.50   1200']);
  t.match(meterTable(meters)[1], meters[0].error);
});

t.test('meters that differ only in a late label, or late in a value, do not look alike', async (t) => {
  const shared = Object.fromEntries([...'abcdef'].map((name) => [name, 'the same in each of them']));
  const labelsAt = (width, ...own) =>
    meterTable(
      own.map((labels) => meter('Fetch', 'NONE', { ...shared, ...labels })),
      width,
    )
      .slice(1)
      .map((line) => line.split('1200  ')[1]);
  t.same(labelsAt(47, { zone: 'a' }, { zone: 'b' }, {}), [
    'zone=a,a=the same …',
    'zone=b,a=the same …',
    'a=the same in each…',
  ]);
  const pods = ['abcde', 'abxyz'].map((id) => ({ pod: `checkout-service-7d9f8b6c5-${id}` }));
  t.same(labelsAt(47, ...pods), ['pod=…cde,…', 'pod=…xyz,…']);
  const grid = ['00', '01', '10', '11'].map(([x, y]) => ({ kubernetes_namespace: x, kubernetes_node_name: y }));
  t.same(labelsAt(47, ...grid), ['0,0', '0,1', '1,0', '1,1']);
});

t.test('APIs that differ only at their ends do not look alike', async (t) => {
  const apis = ['orders', 'invoices', 'orders'].map((end) => `GET /api/v1/customers/:customer/${end}`);
  const lines = meterTable(
    [...apis, 'POST /api/v1/customers/:customer'].map((api) => meter(api, '503')),
    45,
  );
  t.same(
    lines.slice(1).map((line) => line.split('  ')[0]),
    ['GET /api/v1/cus…orders', 'GET /api/v1/cus…invoices', 'GET /api/v1/cus…orders', 'POST /api/v1/customers/…'],
  );
});

t.test('recent counts and the ratio stay on a terminal of 80 columns', async (t) => {
  const recent = { '1m': 1, '5m': 140, '1h': 900 };
  const firstSeen = new Date(Date.now() - 2.5 * 3600_000).toISOString();
  const meters = ['Produce', 'Silent'].map((api) => ({ ...meter(api, 'TIMEOUT'), recent, firstSeen }));
  const overview = { apis: { apis: [{ api: 'Produce', ratio: 0.0001 }] } };
  t.same(table({ meters, overview }, stringWidth, 80), [
    'API      ERROR     1M/s   5M/s  15M/s  COUNT  IN_1M  IN_5M  IN_1H  API_ERR%  AGE',
    'Produce  TIMEOUT  12.50  <0.01   0.00   1200      1    140    900      <0.1   2h',
    'Silent   TIMEOUT  12.50  <0.01   0.00   1200      1    140    900         -   2h',
  ]);
});

t.test('no text gives a control character or too long a line', async (t) => {
  const text = fc.string({ unit: 'binary-ascii', size: 'medium' });
  const property = fc.property(text, text, text, fc.integer({ min: 1, max: 200 }), (api, error, value, width) =>
    meterTable([meter(api, error, { value })], width).every((line) => line.length <= width && !/\p{Cc}/u.test(line)),
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 1 }));
});
