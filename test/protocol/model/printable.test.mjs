import fc from 'fast-check';
import t from 'tap';
import { printable } from '../../../protocol/model/printable.ts';

t.test('what a terminal would act on becomes visible', async (t) => {
  t.equal(printable('a\r\n\tb\x1b[2J\x00\x7f\x9b'), String.raw`a\r\n\tb\u001b[2J\u0000\u007f\u009b`);
  t.equal(printable('\u202e\u2066\u200f\u2028\ud800'), String.raw`\u202e\u2066\u200f\u2028\ud800`);
  t.equal(printable('1\u200b\ufeff'), String.raw`1\u200b\ufeff`);
  t.equal(printable('größe 错误 שלום 🙂 "\\'), 'größe 错误 שלום 🙂 "\\');
});

t.test('a line of JSON keeps its meaning', async (t) => {
  const unit = fc.oneof(fc.nat(0xff), fc.nat(0xffff)).map((code) => String.fromCharCode(code));
  const keepsMeaning = fc.property(fc.string({ unit }), (text) => JSON.parse(printable(JSON.stringify(text))) === text);
  t.doesNotThrow(() => fc.assert(keepsMeaning, { seed: 1, numRuns: 1000 }));
});
