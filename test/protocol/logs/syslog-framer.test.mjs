import fc from 'fast-check';
import t from 'tap';
import { SyslogFramer } from '../../../protocol/logs/syslog-framer.ts';

const LONG = 'x'.repeat(70_000);
const counted = (text) => `${Buffer.byteLength(text)} ${text}`;
/** What is sent, and the line or the refusal that it gives. */
const MESSAGES = [
  ['10.0.0.1 - bare\n', '10.0.0.1 - bare'],
  ['200 bare\n', '200 bare'],
  ['<14>a: é\n', '<14>a: é'],
  ['<14>a: nul\0', '<14>a: nul'],
  [counted('<14>a: é\n12 <1>b'), '<14>a: é 12 <1>b'],
  [counted(`<14>${LONG}\nx`), 'too_large'],
  [`${LONG}\n`, 'too_large'],
  [`<14>${LONG}\0`, 'too_large'],
];

function frame(stream, sizes) {
  const [lines, refusals] = [[], []];
  const framer = new SyslogFramer(({ reason }) => refusals.push(reason));
  for (let at = 0, turn = 0, size; at < stream.length; at += size) {
    size = sizes[turn++] ?? 30_000;
    lines.push(framer.push(Buffer.from(stream.subarray(at, at + size))));
  }
  lines.push(framer.end());
  framer.close();
  return { lines: Buffer.concat(lines).toString().split('\n').filter(Boolean), refusals };
}

t.test('mixed frames give the same lines however the stream is cut', async (t) => {
  const [messages, sizes] = [
    fc.array(fc.constantFrom(...MESSAGES)),
    fc.array(fc.integer({ min: 1, max: 9 }), { size: 'medium' }),
  ];
  const property = fc.property(messages, sizes, (sent, cuts) => {
    const results = sent.map(([, result]) => result);
    const wanted = {
      lines: results.filter((r) => r !== 'too_large'),
      refusals: results.filter((r) => r === 'too_large'),
    };
    return JSON.stringify(frame(Buffer.from(sent.map(([text]) => text).join('')), cuts)) === JSON.stringify(wanted);
  });
  t.doesNotThrow(() => fc.assert(property, { seed: 6587, numRuns: 200 }));
});

t.test('a last line needs no newline, but a counted frame needs all its bytes', async (t) => {
  t.same(frame(Buffer.from('<14>a: b'), []), { lines: ['<14>a: b'], refusals: [] });
  t.same(frame(Buffer.from('20 <14>a: b'), []), { lines: [], refusals: ['malformed'] });
});
