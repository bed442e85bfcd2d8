import assert from 'node:assert/strict';
import { test } from 'tap';
import { SelectorMatcher } from '../../../protocol/selector/matcher.ts';
import { parseSelector } from '../../../protocol/selector/parser.ts';

const spelled = (text) => parseSelector(text).map(({ label, operator, value }) => label + operator + value);

test('a selector is read as PromQL reads it', async () => {
  assert.deepEqual(spelled(' a:b { c = "x" , d!=\'\', e=~`\\d+`,f!~"y", } '), [
    '__name__=a:b',
    'c=x',
    'd!=',
    'e=~\\d+',
    'f!~y',
  ]);
  assert.deepEqual(spelled('{"a","b"="c"}'), ['__name__=a', 'b=c']);
  assert.deepEqual(spelled(String.raw`{a="\"\\\n\xc3\xa9\101\u00e9\U0001F600"}`), ['a="\\\néAé😀']);
  assert.deepEqual(spelled('{}'), []);
});

test('a bad selector gets a message that points at the fault', async () => {
  for (const [marked, reason] of [
    ['>>>', /metric's name or \{/],
    ['a>>>.b', /_ in place of dots/],
    ['rate>>>(a[5m])', /expected \{ or nothing/],
    ['a{}>>>[5m]', /nothing after \}/],
    ['a{b=>>>c}', /value in quotes/],
    ['a{b>>>}', /expected =/],
    ['a{>>>', /label's name/],
    ['a{b="c" >>>d="e"}', /comma/],
    ['a{b=>>>"c}', /never closed/],
    ['a{b=~"x>>>\\d"}', /unknown escape/],
    ['a{b=~>>>"("}', /missing closing \)/],
    ['a{b=~>>>"x)|(y"}', /unexpected \)/],
    ['a{>>>__name__="b"}', /given twice/],
    ['a{b=~>>>"(abc){1000}"}', /2000 characters/],
    ['a{b=~"x{999}y{999}",c=~>>>"z{9}"}', /2000 characters/],
  ]) {
    assert.throws(
      () => parseSelector(marked.replace('>>>', '')),
      ({ message }) => reason.test(message) && message.endsWith(`: ${marked}`),
      marked,
    );
  }
  assert.throws(() => parseSelector('a'.repeat(4097)), /4096 characters at most.{0,120}$/);
  assert.throws(() => parseSelector(`{${'a="",'.repeat(65)}}`), /64 labels at most/);
  assert.throws(() => parseSelector('a\x1b[2J'), /a>>>\\u001b\[2J$/);
});

test('expressions match the whole value, and a missing label is empty', async () => {
  const labels = { api: 'cart', note: 'a\nb' };
  for (const [text, expected] of Object.entries({
    hits: true,
    hit: false,
    '{__name__=~"h.*",api="cart"}': true,
    '{api=~"car"}': false,
    '{api=~"c|t"}': false,
    '{api=~"car|cart"}': true,
    '{api!~"c.*"}': false,
    '{note=~"a.b"}': true,
    '{user=""}': true,
    '{user!=""}': false,
    '{user=~".*"}': true,
    '{user=~".+"}': false,
    '{user!~".+"}': true,
  })) {
    const matcher = new SelectorMatcher(structuredClone(parseSelector(text)));
    const whole = matcher.matches((label) => ({ __name__: 'hits', ...labels })[label]);
    const inHalves = matcher.matchesName('hits') && matcher.matchesLabels(Object.entries(labels));
    assert.deepEqual([whole, inHalves], [expected, expected], text);
  }
});
