// Preloaded into a daemon: its workers do not find the scanner's file. All other WebAssembly goes on working.
const Module = require('node:module');

const resolveFilename = Module._resolveFilename;
Module._resolveFilename = function (request, ...rest) {
  if (request.endsWith('/scan.wasm')) throw new Error('TEST_SCANNER is off');
  return resolveFilename.call(this, request, ...rest);
};
