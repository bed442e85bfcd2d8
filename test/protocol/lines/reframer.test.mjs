import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import t from 'tap';
import { Reframer } from '../../../protocol/lines/reframer.ts';

const EVENTS = [
  { api: 'a}],"\\', error: 'é😀' },
  { api: 'B', error: null, labels: { x: [1] } },
];
const LINES = EVENTS.map((event) => JSON.stringify(event));
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

function reframeBytes(input, pieceBytes) {
  const [bytes, reframer, pieces] = [Buffer.from(input), new Reframer(), []];
  for (let at = 0; at < bytes.length; at += pieceBytes) pieces.push(reframer.push(bytes.subarray(at, at + pieceBytes)));
  return Buffer.concat([...pieces, reframer.end()]);
}

const reframe = (input, pieceBytes) => reframeBytes(input, pieceBytes).toString().split('\n').filter(Boolean);

function parsed(line) {
  try {
    return JSON.parse(line.replace('\ufeff', ''));
  } catch {
    return line[0] === '{' ? 'broken' : line;
  }
}

t.test('every form gives one line for each event, however it arrives', async (t) => {
  const forms = {
    lines: LINES.join('\n'),
    'lines from an old Mac': `${LINES.join('\r')}\r`,
    'lines with CRLF and LF, and blank ones at the end': `${LINES[0]}\r\n${LINES[1]}\n\n\n`,
    array: JSON.stringify(EVENTS),
    'array with a comma after the last item': `[${LINES.join()},\n]`,
    'indented array from an old Mac': JSON.stringify(EVENTS, null, 2).replaceAll('\n', '\r'),
    'indented array with CRLF and a byte-order mark': `\ufeff${JSON.stringify(EVENTS, null, 2).replaceAll('\n', '\r\n')}`,
    'indented objects': EVENTS.map((event) => JSON.stringify(event, null, 2)).join('\n'),
    'UTF-16 lines': utf16(LINES.join('\r\n')),
    'UTF-16 array, big-endian': utf16(JSON.stringify(EVENTS)).swap16(),
  };
  for (const [form, input] of Object.entries(forms)) {
    for (const pieceBytes of [1, 7, 1000])
      t.strictSame(reframe(input, pieceBytes).map(parsed), EVENTS, `${form}, by ${pieceBytes}`);
  }
});

t.test('what is broken stays broken, and costs no other item', async (t) => {
  const [first, second] = LINES;
  t.strictSame(reframe(`[${first},"n:1|c",7,[${first}],${second}]`, 5).map(parsed), [
    EVENTS[0],
    'broken',
    'broken',
    'broken',
    EVENTS[1],
  ]);
  t.strictSame(reframe(`[${first},`, 5).map(parsed), [EVENTS[0], 'broken'], 'an array that is cut short');
  t.strictSame(reframe(`[${first},{"api":"B`, 5).map(parsed), [EVENTS[0], 'broken'], 'an item that is cut short');
  t.strictSame(reframe('[{"api":"a\nb"}]', 5).map(parsed), ['broken'], 'a raw line break in a string');
  t.strictSame(reframe(`{"api":"A"\n${second}\n`, 5).map(parsed), ['broken', EVENTS[1]], 'a broken first line');
});

t.test('broken UTF-16 is no valid UTF-8 either, and whole pairs survive any cut', async (t) => {
  // Only what follows the first 64 KiB is converted in pieces.
  const text = `${'x'.repeat(33_000)}\na😀\nb\ud83d\nc\ude00\nd\ufffd😀\ne`;
  for (const bytes of [utf16(text), utf16(text).swap16()]) {
    for (const pieceBytes of [66_001, 66_007, 66_008, 66_009, 333]) {
      const output = reframeBytes(Buffer.concat([bytes, Buffer.of(0x41)]), pieceBytes).toString('latin1');
      const lines = output.split('\n').map((line) => Buffer.from(line, 'latin1'));
      t.strictSame(
        lines.slice(1).map((line) => (isUtf8(line) ? line.toString() : 'broken')),
        ['a😀', 'broken', 'broken', 'd\ufffd😀', 'broken'],
      );
    }
  }
});

t.test('StatsD stays StatsD, and an empty array is nothing', async (t) => {
  t.strictSame(reframe('[zone=a]hits:1|c\nhits:1|c', 3), ['[zone=a]hits:1|c', 'hits:1|c']);
  t.strictSame(reframe(' [ ]\n', 3), []);
});

const HITS = ['hits:1|c', '[zone=a]hits:1|c|#k:"{'];
/** What has come out while the input is still open. */
function soFar(input, pieceBytes) {
  const [bytes, reframer, pieces] = [Buffer.from(input), new Reframer(), []];
  for (let at = 0; at < bytes.length; at += pieceBytes) pieces.push(reframer.push(bytes.subarray(at, at + pieceBytes)));
  return Buffer.concat(pieces).toString().split('\n').slice(0, -1);
}

t.test('a line that only starts like JSON is one bad line, and holds back no other', async (t) => {
  const logged = ['[INFO] start', '[2026-01-02 10:00] up', '[ OK ] up', '[17] up', '[   0.5] up', '[notice', '[] up'];
  const unfinished = ['{', '{ oops', '{"api":', '{"api":"A', '{"api":"A",', '{"labels":{"a":['];
  for (const pieceBytes of [1, 5, 1000]) {
    for (const first of [...logged, ...unfinished]) {
      for (const lines of [
        [first, ...HITS],
        [first, ...LINES, ...HITS],
      ]) {
        t.strictSame(soFar(`${lines.join('\n')}\n`, pieceBytes), lines, first);
      }
    }
    for (const first of ['[', '[{"api":"A"', '[{"api":"A', '["GET', '[[']) {
      t.strictSame(soFar(`${[first, ...HITS].join('\n')}\n`, pieceBytes).map(parsed), ['broken', ...HITS], first);
    }
  }
});

t.test('every form comes out as it arrives', async (t) => {
  const spread = EVENTS.map((event) => `${JSON.stringify(event, null, 2)}\n`);
  for (const input of [spread.join(''), `[\n${spread.join()}`, `[${LINES.join()}]\n`, utf16(`${LINES.join('\n')}\n`)]) {
    for (const pieceBytes of [1, 1000]) t.strictSame(soFar(input, pieceBytes).map(parsed), EVENTS);
  }
});

t.test('an unfinished item ends where the next one starts', async (t) => {
  const [first, second] = EVENTS.map((event) => JSON.stringify(event, null, 2));
  for (const pieceBytes of [1, 1000]) {
    const read = (input) => reframe(input, pieceBytes).map(parsed);
    for (const cut of ['{', '{"api":"A",', '{\n"api":"A']) {
      t.strictSame(read(`${first}\n${cut}\n${second}`), [EVENTS[0], 'broken', EVENTS[1]], cut);
      t.strictSame(read(`[${first},\n${cut}\n  ${second}]`), [EVENTS[0], 'broken', EVENTS[1]], cut);
      t.strictSame(read(`${first}\n${cut}\nhits:1|c`), [EVENTS[0], 'broken', 'hits:1|c'], cut);
    }
  }
});

t.test('valid JSON is never cut, wherever its lines break', async (t) => {
  const events = fc.array(fc.dictionary(fc.string(), fc.oneof(fc.jsonValue(), fc.constant('a:1|c'))), { minLength: 1 });
  const property = fc.property(events, fc.integer({ min: 1, max: 50 }), (items, pieceBytes) => {
    const json = JSON.stringify(items);
    const broken = json.replace(/"(?:\\.|[^"\\])*"|[{}[\]:,]/g, '$&\n');
    return JSON.stringify(reframe(broken, pieceBytes).map((line) => JSON.parse(line))) === json;
  });
  t.doesNotThrow(() => fc.assert(property));
});
