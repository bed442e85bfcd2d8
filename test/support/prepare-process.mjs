// tap's runner preloads this into the process of each test file.
import { fileURLToPath } from 'node:url';
import processOnSpawn from 'process-on-spawn';
import './load-source.mjs';

// tap would inject its loader into every Node program that a test starts. A daemon must run as it does for a user.
processOnSpawn.removeAllListeners();
process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS ?? '').replace(/"?--import=\S+\/@tapjs\/\S+/g, '');

if (process.env.TEST_SCANNER === 'off') {
  process.env.NODE_OPTIONS += ` --require "${fileURLToPath(new URL('hide-scanner.cjs', import.meta.url))}"`;
}
