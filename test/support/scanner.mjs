// With TEST_SCANNER=off, every worker of the tests goes without the WebAssembly scanner, as it does where that cannot load.
import { Area } from '../../workers/ingest/scan/layout.ts';
import { Scanner } from '../../workers/ingest/scan/scanner.ts';
import { seededRandom } from './random.mjs';

const IS_OFF = process.env.TEST_SCANNER === 'off';

/** Options for a tap test that is about the scanner itself. */
export const NEEDS_SCANNER = IS_OFF ? { skip: 'TEST_SCANNER is off' } : {};

/** The scanner for a test's worker, or nothing if it is switched off. */
export function makeScanner() {
  return IS_OFF ? undefined : new Scanner();
}

/** A scanner whose hashes are the same for the same seed, so that a failure can be repeated. */
export function seededScanner(seed) {
  const [scanner, random] = [new Scanner(), seededRandom(seed)];
  for (let at = Area.Seeds; at < Area.Records; at++) scanner.bytes[at] = (random() * 256) | (at % 2 === 0 ? 1 : 0);
  return scanner;
}

/** A scanner in which all strings and all series have one hash, so that only comparing them tells them apart. */
export function collidingScanner() {
  const scanner = new Scanner();
  scanner.bytes.fill(0, Area.Seeds, Area.Records);
  return scanner;
}
