import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';
import meterd from './.ci/lint-rules.mjs';

/** A room imports only from those below it, types included. Rooms in one row do not import each other. */
const ROOMS = [
  'daemon/cli',
  'daemon/supervisor',
  'daemon/web',
  'daemon/export',
  'daemon/meters',
  'daemon/commit',
  'daemon/journal',
  'daemon/series',
  ['daemon/telemetry', 'daemon/config'],
  'workers/ingest',
  'workers/messages',
  'workers/net',
  'workers/store',
  'protocol/client',
  'protocol/logs',
  'protocol/lines',
  'protocol/otlp',
  'protocol/request',
  'protocol/relabel',
  'protocol/selector',
  'protocol/mapping',
  ['protocol/journal', 'protocol/exposition', 'protocol/remote-write'],
  'protocol/yaml',
  'protocol/api',
  'protocol/wire',
  'protocol/model',
];

/** Imports that go down, and are refused all the same. */
const CLOSED = [
  {
    from: 'daemon',
    to: 'workers/ingest',
    mayResolve: true,
    message: 'The daemon starts a worker by its path, and talks to it through workers/messages.',
  },
  { from: 'daemon', to: 'workers/store/layout', message: 'Only the workers know the layout of the shared memory.' },
  { from: 'workers', to: 'protocol/client', message: 'A worker does not load the client.' },
];

const SOURCE = ['daemon', 'workers', 'protocol'];

const NO_MODULE_STATE = {
  selector: ':matches(Program, Program > ExportNamedDeclaration) > VariableDeclaration[kind=/^(let|var)$/]',
  message: 'Keep state in an object that is passed to whoever needs it, not at module level.',
};

const NO_ATOMICS = { selector: 'Identifier[name=Atomics]', message: 'Only workers/store uses Atomics.' };

/** A module that is only named, for its types or its path. */
const NOT_LOADED = [
  'ImportDeclaration[importKind=type] *',
  'ExportNamedDeclaration[exportKind=type] *',
  'TSImportType *',
  'CallExpression[callee.object.name=require][callee.property.name=resolve] *',
].join(', ');

/** Any text that matches, so that `import`, `export`, `require` and whatever `createRequire` returns are all alike. */
const text = (pattern) => `:matches(Literal[value=/${pattern}/], TemplateElement[value.raw=/${pattern}/])`;

const IO_MODULES = String.raw`net|dgram|dns|tls|https?|http2|fs|child_process`;
// A selector's pattern can hold no plain slash.
const NO_IO = [
  text(String.raw`^(node:(${IO_MODULES})|undici)(\x2f|$)`),
  `:matches(ImportDeclaration, ImportExpression, CallExpression[callee.name=require]) > ${text(String.raw`^(${IO_MODULES})(\x2f|$)`)}`,
].map((selector) => ({
  selector: `${selector}:not(${NOT_LOADED})`,
  message: 'In protocol/, only the client opens sockets or files.',
}));

/** The last entry that matches a file gives all of its bans. */
function bans(folder, ...list) {
  return { files: [`${folder}/**/*.{ts,tsx}`], rules: { 'no-restricted-syntax': ['error', NO_MODULE_STATE, ...list] } };
}

export default ts.config(
  { ignores: ['dist', '.tap', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/consistent-type-imports': ['error', { disallowTypeAnnotations: false }],
      // Offsets and tags are `const enum`s, so that they are inlined; they meet plain numbers read from memory.
      '@typescript-eslint/no-unsafe-enum-comparison': 'off',
      '@typescript-eslint/no-duplicate-enum-values': 'off',
    },
  },
  {
    files: ['workers/ingest/scan/assembly/**/*.ts'],
    rules: {
      // AssemblyScript has no `import type`, and converts between its types of numbers with assertions.
      '@typescript-eslint/consistent-type-imports': 'off',
      '@typescript-eslint/no-unnecessary-type-assertion': 'off',
      // It has integers of 64 bits.
      'no-loss-of-precision': 'off',
    },
  },
  {
    files: SOURCE.map((folder) => `${folder}/**/*.{ts,tsx}`),
    plugins: { meterd },
    rules: {
      'meterd/import-order': ['error', { order: ROOMS, closed: CLOSED }],
      'meterd/no-cycles': 'error',
      'meterd/unique-type-names': ['error', SOURCE],
    },
  },
  bans('daemon', NO_ATOMICS),
  bans('workers', NO_ATOMICS),
  bans('workers/store'),
  bans('protocol', NO_ATOMICS, ...NO_IO),
  bans('protocol/client', NO_ATOMICS),
);
