import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';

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

/** The page shows what any sender wrote. Trusted Types make the browser refuse to parse a string as markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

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
  const found = new Map<string, Asset>();
  for (const name of readdirSync(folder)) {
    const type = TYPES[extname(name)];
    if (!type) continue;
    const headers = {
      'content-type': type,
      'content-security-policy': POLICY,
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-cache',
    };
    found.set(name === 'index.html' ? '/' : `/page/${name}`, { headers, body: readFileSync(join(folder, name)) });
  }
  return found;
}
