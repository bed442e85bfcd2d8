import js from '@eslint/js';
import globals from 'globals';
import ts from 'typescript-eslint';

/** Forbids imports, static or dynamic, whose path has one of the `folders` in it. */
function room(files, folders, { atomics = false, typesFrom } = {}) {
  const path = (names) => `/^\\..*\\x2f(${names.join('|')})\\x2f/`;
  const message = 'This import runs against the direction given in docs/architecture.md.';
  const values = path(typesFrom ? [...folders, typesFrom] : folders);
  const selectors = [
    `ImportDeclaration[source.value=${path(folders)}]`,
    `ImportDeclaration[importKind!='type'][source.value=${values}]`,
    `:matches(ImportExpression, ExportNamedDeclaration, ExportAllDeclaration)[source.value=${values}]`,
  ];
  return {
    files,
    rules: {
      'no-restricted-syntax': ['error', ...selectors.map((selector) => ({ selector, message }))],
      'no-restricted-globals': atomics ? 'off' : ['error', { name: 'Atomics', message: 'Use workers/shared.' }],
    },
  };
}

export default ts.config(
  { ignores: ['dist', '.tap'] },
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
  room(['protocol/**/*.ts'], ['workers', 'daemon', 'test']),
  room(['workers/shared/**/*.ts'], ['ingest', 'daemon', 'client', 'test'], { atomics: true }),
  room(['workers/ingest/**/*.ts'], ['daemon', 'client', 'test']),
  room(['daemon/**/*.ts'], ['test'], { typesFrom: 'ingest' }),
  {
    files: ['protocol/**/*.ts'],
    ignores: ['protocol/client/**'],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^(node:(net|dgram|tls|https?|fs.*)|undici)$',
              allowTypeImports: true,
              message: 'Formats are pure functions of bytes.',
            },
          ],
        },
      ],
    },
  },
);
