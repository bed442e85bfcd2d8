// Preload this, with `node --import`, to import the TypeScript source. It works in threads too.
//
// With TEST_CODE=built, a source file's path gives that file's build in dist/. Benchmarks need this, because only a
// whole build inlines the hot path's constants. Coverage needs it to add up the tests and the daemons that they start.
import { register } from 'node:module';
import './require-source.cjs';

register('./import-hooks.mjs', import.meta.url);
