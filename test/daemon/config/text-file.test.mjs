import { join } from 'node:path';
import t from 'tap';
import { readTextFile } from '../../../daemon/config/text-file.ts';
import { scratch } from '../../support/scratch.mjs';

const read = (contents, maxBytes) => readTextFile(join(scratch({ file: contents }), 'file'), 'test file', maxBytes);
const utf16 = (text) => Buffer.from(text, 'utf16le');

t.test('every usual encoding and line ending gives the same text', async (t) => {
  const text = 'a: größe\nb: 🙂\n';
  const forms = {
    plain: text,
    'byte-order mark': `\ufeff${text}`,
    CRLF: text.replaceAll('\n', '\r\n'),
    CR: text.replaceAll('\n', '\r'),
    'UTF-16': utf16(`\ufeff${text}`),
    'big-endian': utf16(`\ufeff${text}`).swap16(),
  };
  for (const [name, contents] of Object.entries(forms)) t.equal(read(contents), text, name);
  t.equal(read(''), '');
  t.equal(read(utf16('\ufeff\ufffd')), '\ufffd', 'a replacement character that was written is text');
  t.equal(read('é'.repeat(100_000), 200_000), 'é'.repeat(100_000), 'many chunks, exactly at the limit');
});

t.test('a file that cannot be used is a usage error that names the cause', async (t) => {
  const folder = scratch();
  const refuses = (action, message) => t.throws(action, { code: 'usage', message });
  refuses(
    () => readTextFile(join(folder, 'x'), 'config file'),
    `cannot read the config file ${folder}/x: there is no such file`,
  );
  refuses(() => readTextFile(folder, 'config file'), 'it is a folder');
  refuses(() => read('x'.repeat(1025), 1024), 'larger than 1KiB');
  refuses(() => readTextFile('/dev/zero', 'config file'), 'larger than 1MiB');
  refuses(() => read(Buffer.from('a\nb: größe', 'latin1')), 'line 2 is not UTF-8');
  refuses(() => read('ELF\0\0\0'), 'not text');
  for (const order of [(bytes) => bytes, (bytes) => bytes.swap16()]) {
    refuses(() => read(order(utf16('a: b\n'))), 'UTF-16 without a byte-order mark; save it as UTF-8');
    refuses(() => read(order(utf16('a: größe\n'))), 'save it as UTF-8');
    refuses(() => read(order(utf16('\ufeffa\nb\ud83d\n'))), 'line 2 is not UTF-16');
    refuses(() => read(order(utf16('\ufeffa\nb')).subarray(0, -1)), 'line 2 is not UTF-16');
  }
});
