// What is kept and shown of refused lines, with the scanner and without.
import t from 'tap';
import { RecentRejects } from '../../../daemon/telemetry/recent-rejects.ts';
import { InboxAt } from '../../../workers/ingest/scan/inbox.ts';
import { rejectedStat } from '../../../workers/store/stats.ts';
import { choices } from '../../support/twin/choices.mjs';
import { INSERTS, spliced } from '../../support/twin/damage.mjs';
import { LINE_OPTIONS, makeMemory, makeWorker } from '../../support/worker.mjs';

const lines = { ...LINE_OPTIONS, dialect: 'dogstatsd' };
const WORKERS = [makeWorker(makeMemory(), 0, { lines }), makeWorker(makeMemory(), 0, { lines, scanner: undefined })];

function refusalOf({ send, context, rejects }, line) {
  send(line);
  context.rejects.flush();
  return rejects.splice(0)[0];
}

const marked = ({ line, fault } = {}) =>
  fault ? `${line.slice(0, fault.start)}«${line.slice(fault.start, fault.end)}»${line.slice(fault.end)}` : line;
const unmarked = (text) => text.replace(/[«»]/g, '');

const FAULTS = [
  'no colon at all',
  'a:1«»',
  '«»:1|c',
  'a:«1\u200b»|c',
  '\ufeff  a:«x»|c \r',
  '🙂:1:«1e999»:3|ms|#k:v',
  'a,peer=db:5432:«x»|c',
  'a:1|c:«x»|g',
  'a:1|c:2«»',
  'a:1|«»|#k:v',
  'a:1|«q»|#k:v',
  'a:1|c|#k:v|@«2»',
  'a:1|c|@0.5|«@0.5»',
  'a:1|c|#k:v|«w,j:x»',
  'a:1|c|#k:v|«#j:w»',
  'a:1|c|«junk»',
  'a,k=v:1|c|«#j:w»',
  'a:1|c:«2»|g|#k:v',
  'jobs:«env:dev,shard:7»|c',
  'users:«»|s',
  'a:«-1»|c|@0.5|#k:-1',
  '«meterd.up»,k=v:1|g',
  '«taken»:1|g|#k:v',
  'a:1|c|#k:v,«__a.b:c:d»,j:w',
  'a,«__k=v»:1|c',
  't[«quantile=1»]:1|ms',
  '_sc|db|«7»|#k:v',
  '_sc|db|1|#k:v|«w»',
  '«_e{9,4}:»title|text',
  '_e{1,1}:a|b|#k:v|«w»',
  '{"api":"A"}',
  '{"api":"A","error":«nul»}',
  '{"api":"A","error":null,«}»',
  '{"api":"A","error":null«»',
  '{"api":"A","error":«"cut off»',
  '{"api":"A","error":null}«{»"api":"B"}',
  '{"api":"A",«\u200b»"error":null}',
  '{"x":{"api":1},«"API": ""»,"error":null}',
  '{"api":"A",«"error"»:{"code":1}}',
  '{"api":"A","error":null,«"count":"x"»,"more":1}',
  '{"api":"A","error":null,«"count":-1»}',
  '{"api":"A","error":null,«"count":1e20»}',
  '{"api":"A","error":null,"labels":{"a":1,«"b.c"»:[1]}}',
  '{"api":"A","error":null,"labels":{«"api":"B"»}}',
  '{"api":"A","error":null,"labels":{«"__a":"\\ud800"»}}',
  `{"a":${'['.repeat(31)}«[»[]`,
];

t.test('the place of a fault is marked', async (t) => {
  for (const worker of WORKERS) {
    worker.send('taken:1|c');
    // The scanner knows a name from its second line on.
    for (const expected of FAULTS) for (let i = 0; i < 2; i++) worker.send(unmarked(expected));
    refusalOf(worker, '');
    t.same(
      FAULTS.map((expected) => marked(refusalOf(worker, unmarked(expected)))),
      FAULTS,
    );
    const notUtf8 = Buffer.concat([Buffer.from('é\ufffd:1|c|#k:'), Buffer.from([0xef, 0xbf]), Buffer.from('x')]);
    t.equal(marked(refusalOf(worker, notUtf8)), 'é\ufffd:1|c|#k:«\ufffd»x');
  }
});

t.test('a long line is cut around its fault', async (t) => {
  const x = (count) => 'x'.repeat(count);
  for (const worker of WORKERS) {
    const shown = (line) => marked(refusalOf(worker, line));
    t.equal(shown(x(300)), `${x(256)}…`);
    t.equal(shown(x(70_000)), `${x(256)}…`);
    t.equal(shown(`a:?|c|#k:${x(300)}`), `a:«?»|c|#k:${x(247)}…`);
    t.equal(shown(`a:${x(300)}|c`), `a:«${x(254)}»…`);
    t.equal(shown(`${x(500)}:1|q`), `…${x(252)}:1|«q»`);
    t.equal(shown(`${x(60_000)}:?|c|#k:${x(500)}`), `…${x(63)}:«?»|c|#k:${x(185)}…`);
    t.equal(shown(`${'🙂'.repeat(200)}:?|c`), `…${'🙂'.repeat(31)}:«?»|c`);
    const event = refusalOf(worker, `{"api":"${x(5000)}","error":null,"count":true,"more":"${x(500)}"}`);
    t.match(marked(event), ',«"count":true»,');
    t.has(event, { cutBefore: true, cutAfter: true });
  }
});

t.test('whatever the damage, an excerpt is bounded, whole text, and holds its fault', async (t) => {
  const { pick, below } = choices(1);
  let faults = 0;
  for (let i = 0; i < 1500; i++) {
    let bytes = Buffer.from(unmarked(pick(FAULTS)).replace(/[aA]/, pick(['a', 'é'.repeat(200), '🙂'.repeat(400)])));
    for (let n = below(3); n > 0; n--) bytes = spliced(bytes, below(bytes.length + 1), below(3), pick(INSERTS));
    const { line = '', fault, cutBefore, cutAfter } = refusalOf(WORKERS[0], bytes) ?? {};
    const [first, last] = [cutBefore ? 1 : 0, line.length - (cutAfter ? 1 : 0)];
    const isInside = !fault || (first <= fault.start && fault.start <= fault.end && fault.end <= last);
    const text = line.slice(first, last);
    const isTrue = Buffer.byteLength(text) <= 256 && text.isWellFormed() && bytes.toString().includes(text);
    if (!isInside || !isTrue) return t.fail('a wrong excerpt', { line, fault, sent: bytes.toString() });
    if (fault) faults++;
  }
  t.ok(faults > 1000, `${faults} faults`);
});

t.test('one line among the floods of other senders is kept, even within one read', async (t) => {
  for (const [{ context, rejects, send }, earlierReads] of WORKERS.flatMap((worker) => [
    [worker, 0],
    [worker, 9],
  ])) {
    const { pipeline, stats } = context;
    for (let i = 0; i < earlierReads; i++) send('noise\n'.repeat(100));
    const sink = context.laneSink('udp');
    sink.sender = (line) => {
      const datagram = Math.floor((line.byteOffset - InboxAt.Start) / InboxAt.Stride);
      return datagram === 3 ? '[::2]:1' : `[::1]:${1000 + datagram}`;
    };
    const before = stats.total(rejectedStat('malformed'));
    pipeline.enter();
    for (let i = 0; i < InboxAt.Datagrams; i++) {
      const start = InboxAt.Start + i * InboxAt.Stride;
      const text = i === 3 ? 'quiet' : `${'noise\n'.repeat(50)}${i === 5 ? 'rare:x|c' : ''}`;
      pipeline.inbox.setSpan(i, start, start + pipeline.inbox.bytes.write(text, start));
    }
    pipeline.count(InboxAt.Datagrams, sink);
    pipeline.leave();
    context.rejects.flush();
    t.same(
      rejects
        .splice(0)
        .map(({ line }) => line)
        .sort(),
      [...Array(98).fill('noise'), 'quiet', 'rare:x|c'],
    );
    t.equal(stats.total(rejectedStat('malformed')) - before, 63 * 50 + 1);
  }
});

t.test('the daemon shares its 100 lines among reasons and hosts', async (t) => {
  const kept = new RecentRejects({ warn() {} });
  let timeMs = 0;
  const add = (count, reason, senderOf) => {
    for (let i = 0; i < count; i++) {
      const excerpt = { line: `${i}`, fault: { start: 0, end: 1 }, cutAfter: true };
      kept.add([{ timeMs: timeMs++, transport: 'udp', sender: senderOf(i), reason, message: 'm', ...excerpt }]);
    }
  };
  const from = (host) => kept.list(true).filter(({ sender }) => sender.startsWith(host));
  add(3, 'conflict', () => '10.0.0.1:1');
  add(500, 'malformed', (i) => `10.0.0.2:${i}`);
  t.same([from('10.0.0.1').length, from('10.0.0.2').length, kept.list(true)[0].line], [3, 97, '499']);
  add(500, 'malformed', () => '10.0.0.3:1');
  t.same([from('10.0.0.1').length, from('10.0.0.2').length > 32, from('10.0.0.3').length > 32], [3, true, true]);

  add(1000, 'malformed', (i) => `10.1.${i >> 8}.${i & 255}:1`);
  t.same([kept.list(true).length, kept.list(true)[0].line], [100, '999']);
  t.match(from('10.0.0.'), [{ reason: 'conflict', line: '2' }], 'a rare reason outlasts more senders than lines');
  t.same(Object.keys(kept.list(false)[0]), ['time', 'transport', 'reason', 'message']);
});
