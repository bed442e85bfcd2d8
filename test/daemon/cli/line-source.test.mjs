import fc from 'fast-check';
import t from 'tap';
import { LineSource } from '../../../daemon/cli/send/line-source.ts';
import { MAX_LINE_BYTES } from '../../../protocol/model/limits.ts';

const TIME = '2026-01-02T10:00:00.123456789+01:00';
const wrap = {
  cri: (stream, text, isLast) => `${TIME} ${stream} ${isLast ? 'F' : 'P'} ${text}\n`,
  docker: (stream, text, isLast) => `${JSON.stringify({ log: isLast ? `${text}\n` : text, stream, time: TIME })}\n`,
};
const unwrap = (wrapper, text) => new LineSource(wrapper).push(Buffer.from(text)).bytes.toString();

t.test('pieces are joined for each stream, wherever the file is cut and the source is made anew', async (t) => {
  const piece = fc.tuple(fc.constantFrom('stdout', 'stderr'), fc.stringMatching(/^[a-c "\\é{]*$/), fc.boolean());
  const property = fc.property(
    fc.constantFrom('cri', 'docker'),
    fc.array(piece),
    fc.integer({ min: 1, max: 200 }),
    (wrapper, pieces, size) => {
      const open = { stdout: '', stderr: '' };
      const expected = pieces.map(([stream, text, isLast]) => {
        const line = open[stream] + text;
        open[stream] = isLast ? '' : line;
        return isLast ? `${line}\n` : '\n';
      });
      const bytes = Buffer.from(pieces.map((each) => wrap[wrapper](...each)).join(''));
      const output = [];
      for (let at = 0, source; at < bytes.length; at += size) {
        source = new LineSource(wrapper, source?.unfinished);
        output.push(Buffer.from(source.push(bytes.subarray(at, at + size)).bytes));
      }
      return Buffer.concat(output).toString() === expected.join('');
    },
  );
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 200 }));
});

t.test('CRI lines may have further tags, no text, and bytes that are not UTF-8', async (t) => {
  t.equal(unwrap('cri', `${TIME} stdout P:x a\n${TIME} stdout F\n${TIME} stderr F:y:z  b\r\n`), '\na\n b\r\n');
  const { bytes } = new LineSource('cri').push(Buffer.from(`${TIME} stdout F \xff\n`, 'latin1'));
  t.same([...bytes], [0xff, 10]);
});

t.test('a line that never ends takes bounded memory, and does not cost the next', async (t) => {
  for (const wrapper of ['cri', 'docker']) {
    const source = new LineSource(wrapper);
    const push = (...piece) => source.push(Buffer.from(wrap[wrapper](...piece))).bytes;
    for (let count = 0; count < 50; count++) push('stdout', 'x'.repeat(16_384), false);
    t.equal(source.unfinished.stdout.length, MAX_LINE_BYTES + 1);
    t.equal(push('stdout', '', true).length, MAX_LINE_BYTES + 2);
    t.equal(push('stdout', 'next', true).toString(), 'next\n');
  }
});

t.test('NULs are dropped before a line, and kept inside one', async (t) => {
  const source = new LineSource(undefined);
  const output = ['\0\0', '\0a', '\0b\n\0\0\n\0', '\0c\n'].map((text) => `${source.push(Buffer.from(text)).bytes}`);
  t.equal(output.join(''), 'a\0b\n\nc\n');
});
