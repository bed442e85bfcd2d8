import t from 'tap';
import { REASONS } from '../../../../protocol/model/refusal.ts';
import { NEEDS_SCANNER, seededScanner } from '../../../support/scanner.mjs';
import { checkHistory } from '../../../support/twin/history.mjs';
import { EDGE_REQUESTS, ROUTE_LISTS } from '../../../support/twin/log-forms.mjs';
import { checkLogHistory } from '../../../support/twin/log-history.mjs';
import { Twin } from '../../../support/twin/twin.mjs';

t.test('the scanner equals the plain parser across reloads, removals and full tables', NEEDS_SCANNER, async (t) => {
  const totals = {};
  for (let seed = 1; seed <= 21; seed++) {
    for (const [name, count] of Object.entries(await checkHistory(seed))) totals[name] = (totals[name] ?? 0) + count;
  }
  for (const way of ['known', 'keyed', 'refused', 'parsed']) t.ok(totals[way] > 2000, `${totals[way]} lines: ${way}`);
  for (const outcome of ['resets', 'overflowed', 'dropped', 'unmapped', 'ignoredTags', ...REASONS]) {
    t.ok(totals[outcome] >= 3, `${totals[outcome]} times: ${outcome}`);
  }
});

t.test('the scanner equals the plain reader of logs', NEEDS_SCANNER, async (t) => {
  const totals = {};
  for (let seed = 1; seed <= 12; seed++) {
    for (const [name, count] of Object.entries(await checkLogHistory(seed))) totals[name] = (totals[name] ?? 0) + count;
  }
  for (const way of ['counted', 'guarded', 'skipped', 'parsed'])
    t.ok(totals[way] > 500, `${totals[way]} lines: ${way}`);
  for (const outcome of ['resets', 'overflowed', 'dropped'])
    t.ok(totals[outcome] > 0, `${totals[outcome]} times: ${outcome}`);
});

t.test('the scanner finds the same routes as the plain reader', NEEDS_SCANNER, async (t) => {
  const lines = EDGE_REQUESTS.map((request) => `] "${request}" 200`).join('\n');
  for (const routes of ROUTE_LISTS.slice(1)) {
    const twin = new Twin(seededScanner(1), { logRules: { requestRules: { routes, minErrorStatus: 400 } } });
    for (let round = 0; round < 4; round++) await twin.send(lines, { log: { format: 'combined' } });
    t.ok(twin.ways.counted > EDGE_REQUESTS.length, `with ${routes.length} patterns`);
  }
});

const REQUEST = '"url":{"path":"/a"},"http.response.status_code":200';
const ACCESS = '1 [-] "GET /a" 200';
/** Lines that would have the same key if the scanner overlooked one thing. */
const LOOKALIKES = {
  ecs: [
    `{${REQUEST}}`,
    `{${REQUEST},"url":1}`,
    `{${REQUEST},"\\u0075rl":1}`,
    `{${REQUEST},"url.path":"/b"}`,
    `{${REQUEST},"a":tru}`,
    `{${REQUEST},"error":{"code":{}}}`,
    `{${REQUEST},"error":{"code":{"a":1}}}`,
    '{"url.path":"/a"}',
    JSON.stringify({ 'url.path': '/a', message: `{${REQUEST}}` }),
    JSON.stringify({ log: 'a', message: `{${REQUEST}}` }),
    JSON.stringify({ message: `{${REQUEST}}` }).replace('"{', '"\\u007b'),
    `<1>shop: ${JSON.stringify({ log: `{${REQUEST}}` })}`,
    `<1>${JSON.stringify({ log: `<1>shop: {${REQUEST}}` })}`,
  ],
  pino: ['completed', 'aborted', '\\u0061borted', 'errored'].map(
    (end) => `{"req":{"url":"/a"},"msg":"request ${end}"}`,
  ),
  combined: [
    ...['2026-01-02T10:00:00Z web', '2026-01-02T10:00:00Z', 'Jan  2 10:00:00', 'Jan !2 10:00:00', '<1234>'].map(
      (start) => `${start} shop: a${ACCESS}`,
    ),
    '1 - web shop - - [a] a',
    `1 - web shop - - [a b="] "GET /a" 200 "] a`,
    '{"a] ":" 200 ","log":"a"}',
    '{"log":"a"}',
  ],
};

t.test('the scanner tells log lines apart as the plain reader does', NEEDS_SCANNER, async (t) => {
  const twin = new Twin(seededScanner(1), { logRules: {} });
  for (const [format, lines] of Object.entries(LOOKALIKES))
    for (const line of [...lines, ...lines.toReversed()])
      for (let round = 0; round < 3; round++) await twin.send(line, { log: { format } });
  t.ok(twin.ways.counted > 20 && twin.ways.skipped > 10, 'lines went by the tables');
});
