import fc from 'fast-check';
import t from 'tap';
import { formatDuration, formatSize, parseDuration, parseSize } from '../../../protocol/model/units.ts';

t.test('durations read as in Go, with days', async (t) => {
  const good = { 0: 0, '0s': 0, '5ms': 5, '1m30s': 90_000, '1.1s': 1100, '.5h': 1_800_000, '2d': 172_800_000 };
  Object.assign(good, { '500us': 0.5, '500µs': 0.5, '1000ns': 0.001, '+1s': 1000, '-1m': -60_000, '1ms1m': 60_001 });
  for (const [text, ms] of Object.entries(good)) t.equal(parseDuration(text), ms, text);
  for (const text of ['', '5', 's', '.s', '1m30', '1 s', '1S', '1e3s', '1m-1s', '--1s', '0x10s', '1,5s', '9999999d']) {
    t.equal(parseDuration(text), undefined, `not "${text}"`);
  }
});

t.test('a formatted duration is short and reads back', async (t) => {
  t.strictSame([0, 0.5, 250, 1500, 90_000, 604_800_000].map(formatDuration), [
    '0s',
    '0.5ms',
    '250ms',
    '1.5s',
    '1m30s',
    '7d',
  ]);
  const readsBack = fc.property(fc.integer(), (ms) => parseDuration(formatDuration(ms)) === ms);
  t.doesNotThrow(() => fc.assert(readsBack, { seed: 1, numRuns: 1000 }));
});

t.test('sizes are powers of 1024', async (t) => {
  const good = { 0: 0, 1048588: 1_048_588, '12B': 12, '512KiB': 2 ** 19, '16 MiB': 2 ** 24, '16mb': 2 ** 24 };
  Object.assign(good, { '16M': 2 ** 24, '16Mi': 2 ** 24, '1.5GiB': 1.5 * 2 ** 30 });
  for (const [text, bytes] of Object.entries(good)) t.equal(parseSize(text), bytes, text);
  for (const text of ['', 'MiB', '-1', '1.5', '0x10', '12abc', '1,5GiB', '1iB', '99999TiB']) {
    t.equal(parseSize(text), undefined, `not "${text}"`);
  }
  t.strictSame([0, 1023, 1024, 2 ** 24, 1.5 * 2 ** 30].map(formatSize), ['0B', '1023B', '1KiB', '16MiB', '1.5GiB']);
});
