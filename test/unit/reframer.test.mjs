import t from 'tap';
import { Reframer } from '../../dist/protocol/lines/reframer.js';

const EVENTS = [
  { api: 'a}],"\\', error: 'é😀' },
  { api: 'B', error: null, labels: { x: [1] } },
];
const LINES = EVENTS.map((event) => JSON.stringify(event));
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

function reframe(input, pieceBytes) {
  const [bytes, reframer, pieces] = [Buffer.from(input), new Reframer(), []];
  for (let at = 0; at < bytes.length; at += pieceBytes) pieces.push(reframer.push(bytes.subarray(at, at + pieceBytes)));
  return Buffer.concat([...pieces, reframer.end()])
    .toString()
    .split('\n')
    .filter(Boolean);
}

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
    array: JSON.stringify(EVENTS),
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

t.test('StatsD stays StatsD, and an empty array is nothing', async (t) => {
  t.strictSame(reframe('[zone=a]hits:1|c\nhits:1|c', 3), ['[zone=a]hits:1|c', 'hits:1|c']);
  t.strictSame(reframe(' [ ]\n', 3), []);
});
