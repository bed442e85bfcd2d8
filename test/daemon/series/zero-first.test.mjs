import t from 'tap';
import { ZeroFirst } from '../../../daemon/series/zero-first.ts';

function setUp(windowMs = 120_000) {
  const state = { nowMs: 0, lastId: 0 };
  const holds = new ZeroFirst(windowMs, () => state.nowMs);
  return {
    holds,
    wait: (ms) => (state.nowMs += ms),
    appear: () => holds.note(++state.lastId),
    /** Returns how many series read true. */
    scrape(name, isWhole = true) {
      const { releasedId, end } = holds.begin(name);
      end(isWhole ? state.lastId : undefined);
      return Math.min(releasedId, state.lastId);
    },
  };
}

t.test('a series is released once every active scraper has been served it', async (t) => {
  const { appear, scrape } = setUp();
  scrape('slow');
  appear();
  t.strictSame([scrape('fast'), scrape('fast'), scrape('slow'), scrape('fast'), scrape('slow')], [0, 0, 0, 1, 1]);
  t.equal(scrape('newcomer'), 1, 'for good and for everyone');
});

t.test('a scrape that was cut off served nothing', async (t) => {
  const { appear, scrape } = setUp();
  appear();
  t.strictSame([scrape('a', false), scrape('a'), scrape('a')], [0, 0, 1]);
});

t.test('a silent scraper, and age, hold nothing beyond the window', async (t) => {
  const { appear, scrape, wait } = setUp();
  scrape('gone');
  wait(100_000);
  appear();
  t.strictSame([scrape('a'), scrape('a')], [0, 0]);
  wait(20_000);
  t.equal(scrape('a'), 1);
  appear();
  wait(120_000);
  t.equal(scrape('b'), 2);
});

t.test('a series may expire only after active scrapers have seen its true value', async (t) => {
  const { holds, appear, scrape } = setUp();
  appear();
  const awaited = [holds.isAwaited(1)];
  for (let i = 0; i < 2; i++) awaited.push((scrape('a'), holds.isAwaited(1)));
  t.strictSame(awaited, [false, true, false]);
});

t.test('a window of 0 holds nothing', async (t) => {
  const { appear, scrape } = setUp(0);
  appear();
  t.equal(scrape('a'), 1);
});
