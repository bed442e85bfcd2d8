import { printable } from '../../protocol/model/printable.js';

/** Writes lines that may hold anyone's text to standard output. */
export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function warn(text: string): void {
  process.stderr.write(`meterd: warning: ${printable(text)}\n`);
}
