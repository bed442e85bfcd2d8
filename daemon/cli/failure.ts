import { codeOf, messageOf, MeterdError } from '../../protocol/model/error.js';
import { printable } from '../../protocol/model/printable.js';
import { withoutPasswords } from '../config/usage-error.js';

/** Prints a failure and returns its exit status. Only a fault of meterd's own gets a stack trace. */
export function reportFailure(error: unknown): number {
  // Commander throws this once it has printed a command's help.
  if (codeOf(error) === 'commander.help') return 0;
  const isExpected = error instanceof MeterdError || (error instanceof Error && 'syscall' in error);
  const lines = isExpected
    ? [withoutPasswords(messageOf(error)).replace(/\n\s*/g, ' ')]
    : ((error instanceof Error && error.stack) || String(error)).split('\n');
  process.stderr.write(`meterd: ${lines.map(printable).join('\n')}\n`);
  return codeOf(error) === 'usage' ? 2 : 1;
}
