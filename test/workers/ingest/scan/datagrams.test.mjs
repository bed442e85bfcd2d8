// One read of a socket gives many datagrams. The scanner's groups and shortcuts run across their ends.
import t from 'tap';
import { REASONS } from '../../../../protocol/model/refusal.ts';
import { InboxAt } from '../../../../workers/ingest/scan/inbox.ts';
import { Area, Finding, Found, SpanWord } from '../../../../workers/ingest/scan/layout.ts';
import { rejectedStat, Stat } from '../../../../workers/store/stats.ts';
import { collidingScanner, NEEDS_SCANNER, seededScanner } from '../../../support/scanner.mjs';
import { choices } from '../../../support/twin/choices.mjs';
import { INSERTS, joinLines, spliced } from '../../../support/twin/damage.mjs';
import { makeCoordinator, makeMemory, makeWorker, removeAll, shown } from '../../../support/worker.mjs';

const STATS = [Stat.Overflowed, Stat.TagsIgnored, ...REASONS.map(rejectedStat)];
const READS = 24;
const STEPS = ['a:1|c', 'b:12345678|c', `${'n'.repeat(47)}:2|c`, `${'n'.repeat(48)}:3|c`];
const USUAL = ['a:1.5|c|@0.5', 'a:1|c|#k:v,j:w', 'a:2|c|#k:v|c:id', 'g:7|g|#k:v', 't:25|ms|@0.1|#k:v', 't:3|h'];
const OTHERS = ['', ' \r', 'a:1|c\r', 'a:1|c|#k:v,', 'g:-1|g|#k:v', 'a:1|g', 'a:', '1|c', '{"api":"A","error":null}'];

/** Counts the records that each shortcut makes: a step has no list of values, and a usual line holds its own value. */
function countShortcuts(scanner, taken) {
  const { code, words } = scanner;
  const scan = (...args) => {
    words.fill(0, Area.Records >> 2, Area.Values >> 2);
    const records = code.scan(...args);
    for (let i = 0, record = Area.Records >> 2; i < records; i++, record += Found.Words) {
      if (!(words[record + Found.Flags] & Finding.Known)) continue;
      if (words[record + Found.ValuesAt] === 0) taken.steps++;
      else if (words[record + Found.ValuesAt] < Area.Values) taken.usual++;
    }
    return records;
  };
  scanner.code = { ...code, scan };
  return scanner;
}

function readerWith(scanner) {
  const memory = makeMemory({ maxSeriesPerMetric: 20 });
  const { context, rejects } = makeWorker(memory, 0, { scanner });
  const { pipeline, stats } = context;
  const coordinator = makeCoordinator(memory);
  const sink = context.laneSink('udp');
  sink.sender = (line) => `sender ${Math.floor((line.byteOffset - InboxAt.Start) / InboxAt.Stride)}`;
  return {
    removeAll: () => removeAll(coordinator),
    /** Counts the datagrams as one read, and returns all that a user can then see. */
    async read(datagrams) {
      pipeline.enter();
      sink.readClock();
      datagrams.forEach((datagram, i) => {
        const start = InboxAt.Start + i * InboxAt.Stride;
        pipeline.inbox.setSpan(i, start, start + datagram.copy(pipeline.inbox.bytes, start));
      });
      pipeline.count(datagrams.length, sink);
      pipeline.leave();
      await coordinator.sweep();
      context.rejects.flush();
      return {
        lines: datagrams.map((_, i) => pipeline.inbox.get(i, SpanWord.Lines)),
        series: shown(coordinator),
        counts: STATS.map((stat) => stats.total(stat)),
        rejects: rejects.splice(0).map(({ reason, line, sender }) => ({ reason, line, sender })),
      };
    },
  };
}

/** A datagram may end in the middle of a line, with the rest of a longer one still behind it in the inbox. */
function datagramOf({ below, chance, pick, some }) {
  const forms = pick([STEPS, USUAL, [...STEPS, ...USUAL, ...OTHERS]]);
  const line = () => {
    const bytes = Buffer.from(pick(forms));
    return chance(0.03) ? spliced(bytes, below(bytes.length + 1), below(2), pick(INSERTS)) : bytes;
  };
  const count = chance(0.1) ? pick([63, 64, 65]) : below(4);
  const bytes = joinLines(some(count, count, line));
  return chance(0.2) ? bytes.subarray(0, Math.max(bytes.length - below(4), 0)) : bytes;
}

t.test('datagrams that are read together keep their own lines and senders', NEEDS_SCANNER, async (t) => {
  const taken = { steps: 0, usual: 0 };
  for (const [seed, scanner] of [seededScanner(1), collidingScanner()].entries()) {
    const choose = choices(seed + 1);
    const sides = [readerWith(countShortcuts(scanner, taken)), readerWith(undefined)];
    const [scanned, parsed] = [[], []];
    for (let read = 0; read < READS; read++) {
      if (read === READS / 2) for (const side of sides) await side.removeAll();
      const datagrams = Array.from({ length: choose.pick([2, 9, InboxAt.Datagrams]) }, () => datagramOf(choose));
      scanned.push(await sides[0].read(datagrams));
      parsed.push(await sides[1].read(datagrams));
    }
    t.equal(JSON.stringify(scanned, sortKeys, 1), JSON.stringify(parsed, sortKeys, 1));
    t.ok(new Set(parsed.flatMap(({ rejects }) => rejects.map(({ sender }) => sender))).size > 10);
  }
  for (const [way, lines] of Object.entries(taken)) t.ok(lines > 300, `${lines} lines: ${way}`);
});

function sortKeys(key, value) {
  return key === 'series' ? Object.entries(value).sort() : value;
}
