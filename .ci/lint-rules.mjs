// ESLint rules for the shape of the source. eslint.config.mjs gives them the rooms.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix, relative, sep } from 'node:path';
import typescript from 'typescript';

// Every path here is relative to the top of the repository, with forward slashes.
const pathOf = (context) => relative(context.cwd, context.filename).replaceAll(sep, '/');
const isIn = (path, place) => path === place || path === `${place}.ts` || path.startsWith(`${place}/`);

/** The source file that `specifier` means in the file `from`. A library gives undefined. */
function target(from, specifier) {
  if (specifier === 'meterd/client') return 'protocol/client/index.ts';
  if (!/^\.\.?(\/|$)/.test(specifier) || specifier.endsWith('.json')) return undefined;
  const path = posix.join(posix.dirname(from), specifier).replace(/\.js$/, '.ts');
  return existsSync(`${path}x`) ? `${path}x` : path;
}

/** Calls `visit(node, path, isLoaded)` for each file of ours that the linted file imports, requires or resolves. */
function onImports(context, visit) {
  const check = (isLoaded) => (node) => {
    const text = node.type === 'TemplateLiteral' ? node.quasis[0].value.cooked : node.value;
    const path = typeof text === 'string' && target(pathOf(context), text);
    if (path) visit(node, path, isLoaded);
  };
  const imports = 'ImportDeclaration, ImportExpression, ExportAllDeclaration, ExportNamedDeclaration, TSImportType';
  const requires = 'CallExpression:matches([callee.name=require], [callee.callee.name=createRequire])';
  const resolves = 'CallExpression[callee.object.name=require][callee.property.name=resolve]';
  const text = ':matches(Literal, TemplateLiteral)';
  return {
    [`:matches(${imports}, TSExternalModuleReference, ${requires}) > ${text}`]: check(true),
    [`${resolves} > ${text}`]: check(false),
  };
}

const outlines = new Map();

/** What a file on disk imports, and the names of its types. An editor lints for hours, so changes are noticed. */
function outline(root, path) {
  const file = join(root, path);
  const changedMs = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (changedMs === undefined || !/\.tsx?$/.test(path)) return { imports: [], types: [] };
  if (outlines.get(file)?.changedMs !== changedMs) {
    const text = readFileSync(file, 'utf8');
    const { importedFiles } = typescript.preProcessFile(text, true, true);
    const imports = importedFiles.flatMap(({ fileName }) => target(path, fileName) ?? []);
    const { statements } = typescript.createSourceFile(path, text, typescript.ScriptTarget.Latest);
    const types = statements.filter(declaresType).map(({ name }) => name?.text);
    outlines.set(file, { changedMs, imports, types });
  }
  return outlines.get(file);
}

function declaresType(statement) {
  const { isClassDeclaration, isInterfaceDeclaration, isTypeAliasDeclaration, isEnumDeclaration } = typescript;
  return [isClassDeclaration, isInterfaceDeclaration, isTypeAliasDeclaration, isEnumDeclaration].some((is) =>
    is(statement),
  );
}

/** Options: `order`, the rooms from top to bottom, and `closed`, the imports that are refused although they go down. */
const importOrder = {
  meta: { schema: false },
  create(context) {
    const [{ order, closed }] = context.options;
    const rooms = order.flatMap((row, level) => [row].flat().map((name) => ({ name, level })));
    const roomOf = (path) => rooms.find(({ name }) => isIn(path, name));
    const file = pathOf(context);
    const from = roomOf(file);
    if (!from) return { Program: (node) => context.report({ node, message: 'List this folder among the rooms.' }) };

    return onImports(context, (node, path, isLoaded) => {
      const to = roomOf(path);
      if (to !== from && !(to?.level > from.level)) {
        return context.report({ node, message: `${from.name} may import only from the rooms below it.` });
      }
      const ban = closed.find((ban) => isIn(file, ban.from) && isIn(path, ban.to) && (isLoaded || !ban.mayResolve));
      if (ban) context.report({ node, message: ban.message });
    });
  },
};

const noCycles = {
  create(context) {
    const file = pathOf(context);
    const seen = new Set();
    const wayBack = (path) => {
      if (path === file) return [path];
      if (seen.has(path)) return undefined;
      seen.add(path);
      for (const next of outline(context.cwd, path).imports) {
        const way = wayBack(next);
        if (way) return [path, ...way];
      }
    };
    return onImports(context, (node, path, isLoaded) => {
      const way = isLoaded && wayBack(path);
      if (way) context.report({ node, message: `This import closes a cycle: ${way.join(' → ')}.` });
    });
  },
};

/** Option: the folders in which each class, interface, type and enum at the top of a file has a name of its own. */
const uniqueTypeNames = {
  meta: { schema: false },
  create(context) {
    const owners = new Map();
    for (const folder of context.options[0].filter((folder) => existsSync(join(context.cwd, folder)))) {
      for (const name of readdirSync(join(context.cwd, folder), { recursive: true })) {
        const path = `${folder}/${name.replaceAll(sep, '/')}`;
        if (path !== pathOf(context)) for (const type of outline(context.cwd, path).types) owners.set(type, path);
      }
    }
    const types = 'ClassDeclaration, TSInterfaceDeclaration, TSTypeAliasDeclaration, TSEnumDeclaration';
    return {
      [`:matches(${types}) > Identifier.id`](node) {
        const owner = owners.get(node.name);
        if (owner) context.report({ node, message: `${owner} also has a type named ${node.name}.` });
      },
    };
  },
};

export default { rules: { 'import-order': importOrder, 'no-cycles': noCycles, 'unique-type-names': uniqueTypeNames } };
