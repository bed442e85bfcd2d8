import { createRequire } from 'node:module';
import { REMOTE_WRITE_DEFAULTS, type RemoteWriteConfig } from './remote-write-config.js';

/** An empty `path` gives the defaults. Each file that the config names is read once, so a fault stops the start. */
export function loadRemoteWriteConfig(path: string): RemoteWriteConfig {
  if (path === '') return REMOTE_WRITE_DEFAULTS;
  const reader = createRequire(__filename)('./remote-write-file.js') as typeof import('./remote-write-file.js');
  return reader.readRemoteWriteFile(path, REMOTE_WRITE_DEFAULTS);
}
