import t from 'tap';
import { withSmallDetails } from '../../../protocol/lines/event-details.ts';
import { isFailing } from '../../../protocol/model/error-pair.ts';
import { keptMessage, keptTraceId } from '../../../protocol/model/evidence.ts';
import { labelText } from '../../../protocol/model/label-text.ts';

t.test('a trace id is kept whole or not at all', async (t) => {
  const kept = [' abc ', 17, 'x'.repeat(120), '<b>&'];
  t.strictSame(kept.map(keptTraceId), ['abc', '17', 'x'.repeat(120), '<b>&']);
  for (const id of ['x'.repeat(121), 2 ** 60, '0000', 'a\nb', '\ud800', null, true, ['a'], {}])
    t.equal(keptTraceId(id), '');
});

t.test('a message is cut between characters, and loses the secrets of its URLs', async (t) => {
  t.equal(keptMessage(`a${'😀'.repeat(100)}`), `a${'😀'.repeat(63)}`);
  t.equal(keptMessage('why? "GET /a?token=1&b=2" at pg://me:p@ss@db/x'), 'why? "GET /a?…" at pg://…@db/x');
  t.strictSame([404, '\ud800', { a: 1 }, null].map(keptMessage), ['404', '\ufffd', '', '']);
});

t.test('only the details of the event itself are made small', async (t) => {
  const long = '"},\\😀'.repeat(1000);
  const event = { Message: long, labels: { message: long }, trace_id: [[{ a: ']' }]], api: 'a' };
  const small = JSON.parse(withSmallDetails(JSON.stringify(event, null, 1)));
  t.strictSame({ ...small, Message: long }, { ...event, trace_id: null });
  t.equal(small.Message.slice(0, 2000), long.slice(0, 2000));
  t.ok(small.Message.length <= 2048);
});

t.test('no other label passes for a success', async (t) => {
  const labels = [
    ['a', ',error="NONE"'],
    ['error', 'E'],
    ['my_error', 'NONE'],
  ];
  t.ok(isFailing(labelText(labels)));
  t.notOk(isFailing(labelText(labels.with(1, ['error', 'NONE']))));
});
