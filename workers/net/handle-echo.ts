// The child process of `duplicateHandles`. Its arguments are the kinds of the sockets from descriptor 3 on.
import type { SendHandle } from 'node:child_process';
import type { SocketKind } from '../../protocol/model/transports.js';
import { openHandle } from './handles.js';

process.argv.slice(2).forEach((kind, index) => {
  process.send!(index, openHandle(kind as SocketKind, 3 + index) as unknown as SendHandle);
});
process.on('disconnect', () => process.exit(0));
