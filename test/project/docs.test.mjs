import { existsSync, readdirSync, readFileSync } from 'node:fs';
import t from 'tap';

const ROOT = new URL('../../', import.meta.url);
const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync(new URL('docs/', ROOT)).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));

const prose = (url) => readFileSync(url, 'utf8').replace(/^```[^]*?^```/gm, '');

/** The anchors that GitHub gives a page's headings. */
function anchors(url) {
  return Array.from(prose(url).matchAll(/^#+ (.+)/gm), ([, title]) =>
    `#${title.toLowerCase().replace(/[^\w -]/g, '')}`.replaceAll(' ', '-'),
  );
}

function links(page) {
  const url = new URL(page, ROOT);
  const all = Array.from(prose(url).matchAll(/\]\(([^)]+)\)/g), ([, target]) => new URL(target, url));
  return all.filter(({ protocol }) => protocol === 'file:');
}

t.test('every link leads to a file, and to a heading in it', async (t) => {
  for (const page of PAGES) {
    const broken = links(page).filter((url) => !existsSync(url) || (url.hash && !anchors(url).includes(url.hash)));
    t.strictSame(broken.map(String), [], page);
  }
});

// GitHub drops the cells that a row has beyond those of the header.
t.test('every row of a table has as many cells as its header', async (t) => {
  const width = (row) => row.split(/(?<!\\)\|/).length;
  const tables = PAGES.flatMap((page) => prose(new URL(page, ROOT)).match(/(^\|.*\n)+/gm) ?? []);
  const ragged = tables.flatMap((table) => {
    const [header, ...rows] = table.trimEnd().split('\n');
    return rows.filter((row) => width(row) !== width(header));
  });
  t.strictSame(ragged, []);
});

t.test('the README links to every page', async (t) => {
  const linked = links('README.md').map(({ pathname }) => pathname);
  const unlisted = PAGES.filter((page) => page.startsWith('docs/') && !linked.includes(new URL(page, ROOT).pathname));
  t.strictSame(unlisted, []);
});
