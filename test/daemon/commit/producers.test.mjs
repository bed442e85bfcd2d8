import t from 'tap';
import { JournalClock } from '../../../daemon/commit/journal-clock.ts';
import { Producers } from '../../../daemon/commit/producers.ts';
import { ManualClock } from '../../support/manual-clock.mjs';

const SILENCE_MS = 1000;

function table(maxProducers) {
  const source = new ManualClock();
  const clock = new JournalClock(source);
  const producers = new Producers({ maxProducers, producerSilenceMs: SILENCE_MS }, clock, { info() {}, warn() {} });
  return {
    producers,
    join: (id) => ({ id, sequence: 1, ...producers.join(id, 'token') }),
    ids: () => producers.list().map(({ id }) => id),
    evictions: () => producers.rows().find(({ name }) => name.includes('evicted')).value,
    /** Commits, and lets time pass. */
    pass(ms) {
      producers.commit();
      source.advance(ms);
      clock.advance();
    },
  };
}

t.test('a producer that repeats a batch is not silent, and one that gave way can count nothing', async (t) => {
  const { producers, join, ids, pass } = table(2);
  const [repeating, silent] = [join('repeating'), join('silent')];
  for (const origin of [repeating, silent]) producers.advance(origin);
  pass(SILENCE_MS - 1);
  t.equal(join('new').outcome, 'too_many_producers');
  t.equal(producers.check(repeating).outcome, 'duplicate');
  pass(1);
  t.same([join('new').outcome, join('newer').outcome], ['done', 'too_many_producers']);
  t.same(ids(), ['repeating', 'new']);
  t.equal(producers.check(silent).outcome, 'unknown_producer');
  pass(SILENCE_MS);
  join('silent');
  t.equal(producers.check(silent).outcome, 'fenced', 'even after a late copy of its join');
});

t.test('giving way is undone with its commit', async (t) => {
  const { producers, join, ids, pass, evictions } = table(2);
  const [first] = [join('first'), join('second')];
  producers.advance(first);
  pass(SILENCE_MS);
  ['a', 'b'].forEach(join);
  t.same(ids(), ['a', 'b']);
  producers.undo();
  t.equal(producers.check(first).outcome, 'duplicate');
  join('c');
  pass(0);
  t.same([ids(), evictions()], [['first', 'c'], 1]);
});

t.test('after a restart with a lower limit, each new producer replaces the longest silent one', async (t) => {
  const { producers, join, ids, pass } = table(1);
  const stored = (seenAtMs) => ({ generation: 1, sequence: 1, seenAtMs });
  producers.restore(new Map(Object.entries({ recent: stored(900), old: stored(20), oldest: stored(10) })));
  pass(SILENCE_MS + 100);
  join('new');
  t.same(ids(), ['recent', 'old', 'new']);
});
