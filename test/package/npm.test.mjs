import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import t from 'tap';
import { startDaemon } from '../support/daemon.mjs';
import { total } from '../support/exposition.mjs';
import { assertLocked } from '../support/locked.mjs';
import { needs } from '../support/programs.mjs';
import { scratch } from '../support/scratch.mjs';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const NOT_SOURCE = new Set(['.git', '.tap', 'coverage', 'dist', 'meterd-data', 'node_modules']);
const QUIET = ['--prefer-offline', '--no-audit', '--no-fund', '--no-update-notifier'];

/** A user's environment: without what `npm test` or a git hook adds, which points at this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(GIT_|npm_(?!config_(registry|cache|userconfig)$))/.test(name)),
);
const folders = env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
env.PATH = [dirname(process.execPath), ...folders].join(delimiter);

async function run(cwd, program, ...args) {
  try {
    return (await promisify(execFile)(program, args, { cwd, env, timeout: 600_000 })).stdout;
  } catch (error) {
    throw new Error(`${error.message}${error.stdout}`, { cause: error });
  }
}

/** npm builds in the folder that it packs, so it gets a copy of the files as they are now, committed or not. */
function copyOfSource() {
  const copy = scratch();
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !NOT_SOURCE.has(relative(ROOT, path)) });
  return copy;
}

async function startInstalled(t, program, home) {
  const { version, devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  t.match(assertLocked(t, home).join('\n'), /^koffi /m, 'the tuned path came along');
  const isInstalled = (name) => [join(home, 'node_modules', name), join(home, '..', name)].some(existsSync);
  t.same(Object.keys(devDependencies).filter(isInstalled), [], 'no tool of development is installed');
  t.equal(await run(scratch(), program, '--version'), `meterd ${version}\n`);
  const daemon = await startDaemon(t, [], { command: [program], env: { PATH: env.PATH } });
  await daemon.udp('{"api":"Fetch","error":"NONE"}');
  t.equal(total(await daemon.afterLines(1), 'api_events_total'), 1);
  t.match(await daemon.get('/'), { status: 200, text: /<html/i }, 'the status page came along');
  t.match(await daemon.get('/page/lib/uplot.js'), { status: 200, text: /uPlot/ }, 'and so did its libraries');
  return daemon;
}

async function installGlobally(t, ...what) {
  const prefix = scratch();
  await run(prefix, 'npm', 'install', '--global', `--prefix=${prefix}`, ...QUIET, ...what);
  await startInstalled(t, join(prefix, 'bin/meterd'), join(prefix, 'lib/node_modules/meterd'));
}

const MARK = `
const producer = new Producer({ urls: [process.argv[2]] });
producer.mark('Fetch', 'NONE');
void producer.close();`;
const TYPED = `import { Producer } from 'meterd/client';
const producer = new Producer({ urls: ['http://127.0.0.1:9126'], lingerMs: 5 });
export const taken: boolean = producer.mark('Fetch', 'NONE');
// @ts-expect-error Were the types missing, this would pass.
new Producer({ lingerMs: 'soon' });`;

t.jobs = 2;

t.test(
  'installed from npm pack, in a project and globally, the daemon counts and the client loads',
  needs('npm'),
  async (t) => {
    const source = copyOfSource();
    // npm packs over an earlier build here, and builds from nothing in the next test.
    cpSync(join(ROOT, 'dist'), join(source, 'dist'), { recursive: true });
    const stale = ['dist/daemon/cli/moved.js', 'dist/daemon/cli/moved.d.ts', 'dist/daemon/web/page/moved.css'];
    for (const path of stale) writeFileSync(join(source, path), '');
    const [{ filename, files }] = JSON.parse(await run(source, 'npm', 'pack', '--json', ...QUIET));
    const tops = new Set(files.map(({ path }) => path.split('/')[0]));
    tops.delete('README.md');
    t.strictSame([...tops].sort(), ['LICENSE', 'dist', 'docs', 'node_modules', 'package.json', 'systemd']);
    t.notOk(
      files.some(({ path }) => stale.includes(path)),
      'the build leaves no stale file',
    );

    const project = scratch({
      'package.json': '{ "private": true }',
      'mark.mjs': `import { Producer } from 'meterd/client';${MARK}`,
      'mark.cjs': `const { Producer } = require('meterd/client');${MARK}`,
      'typed.mts': TYPED,
      'typed.cts': TYPED,
    });
    await run(project, 'npm', 'install', ...QUIET, join(source, filename));
    const daemon = await startInstalled(
      t,
      join(project, 'node_modules/.bin/meterd'),
      join(project, 'node_modules/meterd'),
    );
    for (const script of ['mark.mjs', 'mark.cjs']) await run(project, process.execPath, script, daemon.http);
    t.equal(total(await daemon.scrape(), 'api_events_total'), 3);

    const misuse = `new (require('meterd/client').Producer)({ lingerMs: 'soon' })`;
    const traced = run(project, process.execPath, '--enable-source-maps', '-e', misuse);
    await t.rejects(traced, { message: /protocol\/client\/[\w-]+\.ts:\d+/ }, 'a stack trace can name the source');

    const compiler = join(ROOT, 'node_modules/typescript/bin/tsc');
    const nodeTypes = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node'];
    const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'node16', '--lib', 'es2022', ...nodeTypes];
    t.equal(await run(project, process.execPath, compiler, ...options, 'typed.mts', 'typed.cts'), '');

    await installGlobally(t, join(source, filename));
  },
);

t.test('installed globally from a git URL, the daemon counts', needs('npm', 'git'), async (t) => {
  const source = copyOfSource();
  const identity = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
  const git = (...args) => run(source, 'git', ...identity.flatMap((pair) => ['-c', pair]), ...args);
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--no-verify', '--message=Source');

  await installGlobally(t, '--install-links', `git+${pathToFileURL(source)}`);
});
