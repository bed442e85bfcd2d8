import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';

const DIRECTION = 'This import runs against the direction given in docs/architecture.md.';
const PURITY = 'Formats are pure functions of bytes.';
const ATOMICS = 'Use workers/store.';

/** A path that is only named, for its types or to start a thread by it. */
const NOT_LOADED = [
  'ImportDeclaration[importKind=type] *',
  'ExportNamedDeclaration[exportKind=type] *',
  'TSImportType *',
  'CallExpression[callee.object.name=require][callee.property.name=resolve] *',
].join(', ');

/** Any text that matches, so that `import`, `export`, `require` and whatever `createRequire` returns are all alike. */
const text = (pattern) => `:matches(Literal[value=/${pattern}/], TemplateElement[value.raw=/${pattern}/])`;
const loaded = (selector) => `${selector}:not(${NOT_LOADED})`;
// A selector's pattern can hold no plain slash.
const pathInto = (folders) => text(String.raw`^(\.\.?|meterd)(\x2f.*)?\x2f(${folders.join('|')})(\x2f|$)`);

const IO_MODULES = String.raw`net|dgram|dns|tls|https?|http2|fs|child_process`;
const IO = [
  text(String.raw`^(node:(${IO_MODULES})|undici)(\x2f|$)`),
  `:matches(ImportDeclaration, ImportExpression, CallExpression[callee.name=require]) > ${text(String.raw`^(${IO_MODULES})(\x2f|$)`)}`,
];

/** Keeps `files` from the `closed` folders, and from all but the types of `typesOnly`. */
function room(files, { closed, typesOnly, isPure = false, hasAtomics = false }) {
  const bans = [
    { selector: pathInto(closed), message: DIRECTION },
    ...(typesOnly ? [{ selector: loaded(pathInto(typesOnly)), message: DIRECTION }] : []),
    ...(isPure ? IO.map((selector) => ({ selector: loaded(selector), message: PURITY })) : []),
    ...(hasAtomics ? [] : [{ selector: 'Identifier[name=Atomics]', message: ATOMICS }]),
  ];
  return { files: [`${files}/**/*.ts`], rules: { 'no-restricted-syntax': ['error', ...bans] } };
}

export default ts.config(
  { ignores: ['dist', '.tap', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['**/*.ts'],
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
  room('protocol', { closed: ['client', 'workers', 'daemon', 'test'], isPure: true }),
  room('protocol/client', { closed: ['workers', 'daemon', 'test'] }),
  room('workers', { closed: ['client', 'daemon', 'test'] }),
  room('workers/store', { closed: ['client', 'ingest', 'daemon', 'test'], hasAtomics: true }),
  room('daemon', { closed: ['test'], typesOnly: ['ingest'] }),
);
