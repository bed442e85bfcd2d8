// Lets `require` load the TypeScript source. The project's own compiler compiles each file once, into a cache that all
// processes and threads share. A general loader would start a helper process, which makes a piped stderr block.
const { execFileSync } = require('node:child_process');
const { createHash, randomUUID } = require('node:crypto');
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, join, relative } = require('node:path');

const ROOT = join(__dirname, '../..');
const CONFIG = readFileSync(join(ROOT, 'tsconfig.json'), 'utf8');
const COMPILER_VERSION = require('typescript/package.json').version;

function compile(fileName, text) {
  const typescript = require('typescript');
  const { compilerOptions } = typescript.parseConfigFileTextToJson('tsconfig.json', CONFIG).config;
  Object.assign(compilerOptions, { sourceMap: false, inlineSourceMap: true, outDir: undefined });
  return typescript.transpileModule(text, { fileName, compilerOptions }).outputText;
}

/** An entry of the cache is a hash of all that went into it, followed by the code. */
function compiled(file) {
  const text = readFileSync(file, 'utf8');
  const hash = createHash('sha256').update(`${COMPILER_VERSION}${CONFIG}${text}`).digest('hex');
  const entry = join(ROOT, '.tap/compiled', `${relative(ROOT, file)}.txt`);
  const cached = existsSync(entry) ? readFileSync(entry, 'utf8') : '';
  if (cached.startsWith(hash)) return cached.slice(hash.length);

  const code = compile(file, text);
  const draft = `${entry}.${randomUUID()}`;
  mkdirSync(dirname(entry), { recursive: true });
  writeFileSync(draft, hash + code);
  renameSync(draft, entry);
  return code;
}

require.extensions['.ts'] = (module, file) => module._compile(compiled(file), file);

let isScannerBuilt = false;

/** WebAssembly exists only as a build, which is brought up to date first. */
function builtScanner(request, parent) {
  if (!isScannerBuilt)
    execFileSync(process.execPath, ['.ci/build-scanner.mjs'], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  isScannerBuilt = true;
  return join(ROOT, 'dist', relative(ROOT, dirname(parent.filename)), request);
}

const resolveFilename = Module._resolveFilename;
Module._resolveFilename = function (request, parent, ...rest) {
  if (request.endsWith('.wasm') && parent.filename.startsWith(join(ROOT, 'workers')))
    return builtScanner(request, parent);
  // The source names its own files by the extension that they have once they are built.
  const path = parent?.filename?.endsWith('.ts') ? request.replace(/^(\..*)\.js$/, '$1.ts') : request;
  const file = resolveFilename.call(this, path, parent, ...rest);
  const wantsBuild = process.env.TEST_CODE === 'built' && file.endsWith('.ts');
  return wantsBuild ? join(ROOT, 'dist', relative(ROOT, file).replace(/\.ts$/, '.js')) : file;
};
