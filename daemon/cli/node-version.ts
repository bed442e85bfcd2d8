// Loading this file ends the process if Node is too old. Very old versions must be able to parse it, so it imports
// nothing of meterd's and uses no syntax newer than ES2019. The versions are those of `engines` in package.json.
import { writeSync } from 'fs';

/** Node 21 and the early releases of 22 lack `zlib.crc32` or `process.getBuiltinModule`. */
function isSupported(version: string): boolean {
  const [major, minor, patch] = version.split('.').map((part) => parseInt(part, 10));
  if (major === 20) return minor > 18 || (minor === 18 && patch >= 1);
  return major > 22 || (major === 22 && minor >= 3);
}

if (!isSupported(process.versions.node)) {
  const found = `${process.execPath} is ${process.versions.node}`;
  writeSync(2, `meterd: needs Node 20 from 20.18.1, or Node 22.3 or later, but ${found}\n`);
  process.exit(1);
}
