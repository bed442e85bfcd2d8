import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { SamplingWatch } from '../../../daemon/meters/sampling-watch.ts';

/** Each round is spans, the growth of the histograms, and spans that come just after it. Returns what was logged. */
async function noticesOf(rounds, isRestarted = false) {
  const notices = [];
  const watch = new SamplingWatch({ warn: (fields) => notices.push(fields) }, isRestarted, 1);
  for (const [spans, requests, lateSpans = 0] of rounds) {
    watch.note('traces', [['shop', spans]]);
    watch.note('metrics', [['shop', requests]]);
    watch.note('traces', [['shop', lateSpans]]);
    // Timers of one length run in the order in which they were set.
    await sleep(1);
  }
  return notices;
}

t.test('sampled traces are told of once, with the setting', async (t) => {
  const advice = 'For exact meters, set --otlp.meters-from=shop=metrics';
  t.strictSame(await noticesOf(Array(3).fill([10, 100])), [{ service: 'shop', requests: 100, spans: 10, advice }]);
  t.match(await noticesOf(Array(5).fill([1, 5])), [{ requests: 20, spans: 4 }], 'a quiet service takes longer');
  t.match(await noticesOf([...Array(9).fill([100, 100]), [50, 100]]), [{ spans: 50 }], 'and sampling may start late');
});

t.test('nothing else is taken for sampling', async (t) => {
  t.strictSame(await noticesOf([[0, 100, 100]]), [], 'spans that come late');
  t.strictSame(await noticesOf([[90, 100]]), [], 'a few that are missing');
  t.strictSame(await noticesOf([[0, 19]]), [], 'a few requests');
  t.strictSame(await noticesOf([[0, 100]], true), [], 'requests whose spans came before a restart');
});
