// Module hooks that turn an `import` of a source file into a `require`, so that there is one copy of each module.
import { readFileSync } from 'node:fs';

export function resolve(specifier, context, next) {
  // The source names its own files by the extension that they have once they are built.
  return next(context.parentURL?.endsWith('.ts') ? specifier.replace(/^(\..*)\.js$/, '$1.ts') : specifier, context);
}

export function load(url, context, next) {
  if (!url.endsWith('.ts')) return next(url, context);
  const source = `import { createRequire as $createRequire } from 'node:module';
    import { fileURLToPath as $pathOf } from 'node:url';
    const $exports = $createRequire(import.meta.url)($pathOf(import.meta.url));
    export const { ${exportedNames(readFileSync(new URL(url), 'utf8'))} } = $exports;
    export default $exports;`;
  return { format: 'module', source, shortCircuit: true };
}

/** An ES module must list its exports before it runs. A name that is missed here fails the import that asks for it. */
function exportedNames(text) {
  const declared = text.matchAll(/^export (?:async |abstract )?(?:function\*?|class|const enum|enum|const) (\w+)/gm);
  const listed = text.match(/^export \{[^}]*\}/gm)?.flatMap((list) => [...list.matchAll(/(\w+)\s*[,}]/g)]) ?? [];
  return [...new Set([...declared, ...listed].map(([, name]) => name))];
}
