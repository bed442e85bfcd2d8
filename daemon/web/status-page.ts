import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { extname, join, sep } from 'node:path';

export interface Asset {
  readonly headers: Record<string, string>;
  readonly body: Buffer;
}

const TYPES: Record<string, string | undefined> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** The page's libraries come from the installed packages. Its import map names the same files. */
const LIBRARIES = {
  'lib/preact.js': 'preact',
  'lib/preact-hooks.js': 'preact/hooks',
  'lib/preact-jsx.js': 'preact/jsx-runtime',
  'lib/uplot.js': 'uplot/dist/uPlot.esm.js',
  'lib/uplot.css': 'uplot/dist/uPlot.min.css',
};

/** The status page for `/`, and its files for `/page/NAME`. They are read when the first is asked for. */
export class StatusPage {
  private assets: Map<string, Asset> | undefined;

  /** `path` is only ever looked up, never opened. */
  asset(path: string): Asset | undefined {
    if (path !== '/' && !path.startsWith('/page/')) return undefined;
    return (this.assets ??= readAssets(join(__dirname, 'page'))).get(path);
  }
}

function readAssets(folder: string): Map<string, Asset> {
  const files = [
    ...readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => [
      name.replaceAll(sep, '/'),
      join(folder, name),
    ]),
    ...Object.entries(LIBRARIES).map(([name, specifier]) => [name, require.resolve(specifier)]),
  ];
  const policy = policyFor(readFileSync(join(folder, 'index.html'), 'utf8'));
  const found = new Map<string, Asset>();
  for (const [name, file] of files) {
    const type = TYPES[extname(name)];
    if (!type) continue;
    const headers = {
      'content-type': type,
      'content-security-policy': policy,
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-cache',
    };
    found.set(name === 'index.html' ? '/' : `/page/${name}`, { headers, body: readFileSync(file) });
  }
  return found;
}

/** The page shows what any sender wrote. Trusted Types make the browser refuse to parse a string as markup. */
function policyFor(html: string): string {
  // An import map has to be inline, so the policy names it by its hash. A browser hashes it with plain line ends.
  const importMap = /<script type="importmap">(.*?)<\/script>/s.exec(html)![1].replaceAll('\r\n', '\n');
  return [
    "default-src 'none'",
    `script-src 'self' 'sha256-${createHash('sha256').update(importMap).digest('base64')}'`,
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; ');
}
