// Compiles the scanner from AssemblyScript to WebAssembly, unless it is up to date. Run it in the project's folder.
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';

const FOLDER = 'workers/ingest/scan';
const OUTPUT = `dist/${FOLDER}/scan.wasm`;
/** Holds a hash of all that went into the output. */
const STAMP = 'dist/.scanner-hash';
const OPTIONS = [
  ['--optimizeLevel', '3', '--shrinkLevel', '0', '--noAssert', '--enable', 'simd'],
  // The scanner allocates nothing, and its memory is made by the worker.
  ['--runtime', 'stub', '--use', 'abort=', '--importMemory', '--zeroFilledMemory'],
  // This keeps the names of functions, for profiles.
  ['--debug'],
  // The warning is about vectors as arguments, which matters only for functions that JavaScript calls.
  ['--disableWarning', '112'],
].flat();
/** In expressions. A function up to this size that calls no other is inlined, which V8 does not do for WebAssembly. */
const INLINE_SIZE = 200;

const sources = readdirSync(FOLDER, { recursive: true })
  .filter((name) => /^assembly.+\.ts$|layout\.ts$/.test(name))
  .map((name) => `${FOLDER}/${name}`);
const hash = [...sources, '.ci/build-scanner.mjs', 'node_modules/assemblyscript/package.json']
  .reduce((sum, file) => sum.update(readFileSync(file)), createHash('sha256'))
  .digest('hex');

if (!existsSync(OUTPUT) || !existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== hash) {
  const { default: compiler } = await import('assemblyscript/asc');
  const { default: binaryen } = await import('assemblyscript/binaryen');
  const inlineMore = {
    afterCompile(module) {
      binaryen.setOptimizeLevel(3);
      binaryen.setShrinkLevel(0);
      binaryen.setFlexibleInlineMaxSize(INLINE_SIZE);
      binaryen.setAllowInliningFunctionsWithLoops(true);
      module.optimize();
    },
  };
  // Tests may build at the same time, so the file appears all at once.
  const draft = `${OUTPUT}.${randomUUID()}`;
  mkdirSync(`dist/${FOLDER}`, { recursive: true });
  const options = { stderr: process.stderr, transforms: [inlineMore] };
  const { error } = await compiler.main([`${FOLDER}/assembly/index.ts`, '--outFile', draft, ...OPTIONS], options);
  if (error) process.exit(1);
  renameSync(draft, OUTPUT);
  writeFileSync(STAMP, hash);
}
