// The scanner's tables are bounded and paid for, and no flood leaves them useless.
import t from 'tap';
import { parseMapping } from '../../../../protocol/mapping/parser.ts';
import { Area } from '../../../../workers/ingest/scan/layout.ts';
import { Stat } from '../../../../workers/store/stats.ts';
import { measuredWorker } from '../../../support/measured-worker.mjs';
import { NEEDS_SCANNER } from '../../../support/scanner.mjs';

const PAGE_BYTES = 4096;
/** Memory is charged in these steps. */
const STEP_BYTES = 128 * 1024;
/** What any worker takes without a charge: the first tables, and the hashes of lines that were seen. */
const FREE_BYTES = STEP_BYTES + (512 + 32) * 1024;
/** Dropped lines fill the tables, and take no other memory. */
const { config: mapping } = parseMapping('mappings: [{match: noise.*, name: noise, action: drop}]', 'mapping.yml');
const test = (name, body) => t.test(name, NEEDS_SCANNER, body);

/** Gives each line three times in a row, so that it is learned. */
const thrice = (lineOf) => (i) => lineOf(Math.floor(i / 3));
const shortTags = thrice((n) => `noise.a:1|c|#${Array.from({ length: 20 }, (_, tag) => `${tag}:${n.toString(36)}`)}`);
const longTags = thrice((n) => `noise.a:1|c|#k:${String(n).padEnd(1000, 'x')}`);
const steady = (i) => `steady${i % 100}:1|c|#a:1,b:${i % 100}`;

/** Adds the pages of the tables that hold anything now to `pages`. A page that was once written stays resident. */
function noteWrittenPages({ bytes }, pages) {
  const zeros = Buffer.alloc(PAGE_BYTES);
  for (let at = Area.Seen; at < Area.End; at += PAGE_BYTES) {
    if (!zeros.equals(bytes.subarray(at, at + PAGE_BYTES))) pages.add(at);
  }
}

test('the tables are bounded under floods of any shape, and what they take is charged', async (t) => {
  const { scanner, budget, parsedShare, total } = measuredWorker({ mapping, limits: { workers: 8 } });
  parsedShare(3, shortTags);
  const [before, pages] = [budget.residentBytes, new Set()];
  for (const [flood, linesPerRound] of [
    [shortTags, 1500],
    [longTags, 900],
  ]) {
    // The pages are looked at again and again, since a start anew clears some of them.
    const resets = total(Stat.ScanResets);
    for (let round = 0; round < 200 && total(Stat.ScanResets) === resets; round++) {
      parsedShare(linesPerRound, (i) => flood(round * linesPerRound + i));
      if (round < 8) noteWrittenPages(scanner, pages);
    }
  }
  const [charged, written] = [budget.residentBytes - before, pages.size * PAGE_BYTES];
  t.ok(total(Stat.ScanResets) >= 2, 'both floods filled the tables');
  // Each flood may use the whole share, and the areas that the first one touched stay resident.
  t.ok(charged > budget.cacheBytes / 2 && charged <= 2 * budget.cacheBytes, `${charged} bytes are charged`);
  t.ok(written <= charged + FREE_BYTES, `${written} bytes were written`);
});

test('the tables do not grow when the memory is used up', async (t) => {
  const { budget, parsedShare, scanner } = measuredWorker({ mapping });
  parsedShare(3, longTags);
  budget.charge(2 ** 30);
  const before = budget.residentBytes;
  parsedShare(3000, longTags);
  t.ok(budget.residentBytes - before <= STEP_BYTES, 'by more than the line that filled them');
  t.ok(scanner.code.usedBytes() < FREE_BYTES);
});

test('values that never repeat are not interned', async (t) => {
  const floods = {
    'counters past the limit': (n) => `m:1|c|#env:a,request:${n}`,
    'gauges past the limit': (n) => `m:1|g|#request:${n}`,
    'events past the limit': (n) => `{"api":"/users/${n}","error":null,"id":"${n}"}`,
    'dropped lines': (n) => `noise.a:1|c|#request:${n}`,
    'bare tags': (n) => `m:1|c|#env:a,${n}`,
  };
  for (const [name, lineOf] of Object.entries(floods)) {
    const { scanner, parsedShare } = measuredWorker({ mapping, limits: { maxSeriesPerMetric: 10 } });
    parsedShare(20_000, lineOf);
    t.ok(scanner.code.entryCount() < 50, `${name}: ${scanner.code.entryCount()} entries`);
  }
});

test('after a flood has filled the tables, a new load becomes fast without a restart', async (t) => {
  for (const [name, flood] of Object.entries({ shortTags, longTags })) {
    const { parsedShare, total } = measuredWorker({ mapping, limits: { workers: 64 } });
    parsedShare(3000, flood);
    parsedShare(20_000, steady);
    const resets = total(Stat.ScanResets);
    t.ok(resets > 0, `${name} filled the tables`);
    t.equal(parsedShare(5000, steady), 0);
    t.equal(total(Stat.ScanResets), resets, 'tables that hold the load are kept');
  }
});

test('large tables go on learning, however their strings happen to cluster', async (t) => {
  const { parsedShare } = measuredWorker({ mapping, limits: { maxMemoryBytes: 256 << 20 } });
  parsedShare(3 * 9000, shortTags);
  parsedShare(1000, steady);
  t.equal(parsedShare(1000, steady), 0, 'after 180,000 strings');
});
