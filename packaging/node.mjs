// Checks that a Node can be carried to another machine, and finds its licence.
import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { PackagingError, run } from './tools.mjs';

/** glibc and GCC's runtime, which are all that Node's own builds ask of a machine. */
const SYSTEM_LIBRARY = /^(linux-vdso|ld-linux-[\w-]+|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|atomic))\.so\b/;
/** Where Node's own archives and NodeSource's packages keep the licence, from the folder above `bin`. */
const LICENSE_PLACES = ['LICENSE', 'share/doc/node/LICENSE', 'share/doc/nodejs/LICENSE', 'share/doc/nodejs/copyright'];

/** Throws if the program needs a library that another machine may lack, as the Node of most distributions does. */
export async function checkPortable(path) {
  // Without the caller's variables, a library of LD_PRELOAD is not listed.
  const listing = await run('ldd', [path], { env: { PATH: process.env.PATH } });
  const others = listing
    .match(/\S+(?= => | \(0x)/g)
    .map((library) => basename(library))
    .filter((name) => !SYSTEM_LIBRARY.test(name));
  if (others.length === 0) return;
  throw new PackagingError(
    `${path} would not run on another machine, because it needs ${[...new Set(others)].join(', ')}. ` +
      'Run this with a Node that needs only glibc and libstdc++, as those of nodejs.org, nvm and NodeSource do.',
  );
}

/** The text covers the libraries inside Node too. Another project's LICENSE in the same place is passed over. */
export function readNodeLicense(nodePath, givenFile) {
  const files = givenFile ? [givenFile] : LICENSE_PLACES.map((place) => join(nodePath, '../..', place));
  const texts = files.filter(existsSync).map((file) => readFileSync(file, 'utf8'));
  const license = texts.find((text) => text.startsWith('Node.js is licensed'));
  if (license) return license;
  throw new PackagingError(`Node's licence is not in ${files.join(' or ')}. Name its LICENSE with --node-license.`);
}
