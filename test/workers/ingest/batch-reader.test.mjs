import t from 'tap';
import { BatchReader } from '../../../workers/ingest/transports/http/batch-reader.ts';
import { makeMemory, makeWorker } from '../../support/worker.mjs';

const { context } = makeWorker(makeMemory());

function read(text, blockBytes) {
  const body = Buffer.from(text);
  const reader = new BatchReader(context.pipeline, context.batchSink('http'));
  for (let at = 0; at < body.length; at += blockBytes) reader.push(body.subarray(at, at + blockBytes));
  const { lines, changes, listedRejects } = reader.end();
  return { lines, values: changes.filter((_, i) => i % 3 === 1), refused: listedRejects.map(({ line }) => line) };
}

t.test('a body reads the same, wherever its blocks end', async (t) => {
  const text = 'a:1|c\n\nbroken\n{"api":"A","error":"E","count":2}\r\n\n\n{\na:30|c\nb:4|c';
  const expected = { lines: 6, values: Float64Array.of(31, 2, 4), refused: [3, 7] };
  for (const blockBytes of [1, 2, 3, 5, 7, 11, 100]) t.strictSame(read(text, blockBytes), expected, `by ${blockBytes}`);
});

t.test('a line that is too long is one refusal, over however many blocks it runs', async (t) => {
  const text = `a:1|c\n${'x'.repeat(200_000)}\nbroken\na:1|c\n`;
  for (const blockBytes of [4096, 65_536])
    t.strictSame(read(text, blockBytes), { lines: 4, values: Float64Array.of(2), refused: [2, 3] });
});
