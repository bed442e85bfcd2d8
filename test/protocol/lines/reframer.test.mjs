import { isUtf8 } from 'node:buffer';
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
