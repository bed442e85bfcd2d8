import { printable } from '../../protocol/model/printable.js';

/** Writes lines to standard output. Control characters are escaped, because the text may come from any sender. */
export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function warn(text: string): void {
  process.stderr.write(`meterd: warning: ${printable(text)}\n`);
}
