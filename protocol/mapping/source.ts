import { type Alias, isAlias, LineCounter, type Node, parseAllDocuments, visit } from 'yaml';
import { MeterdError } from '../error.js';
import { printable } from '../printable.js';

/** Aliases let a small file stand for an endless one. */
const MAX_VALUES = 2_000_000;
const MAX_WARNINGS = 100;
const MAX_QUOTED_LENGTH = 80;

/** A mapping file as a YAML tree, and all that is said about its lines. */
export class Source {
  readonly root: Node | null;
  private readonly lines = new LineCounter();
  private readonly targets = new Map<Alias, Node>();
  private readonly lineOfWarning = new Map<string, number>();
  private values = 0;

  constructor(
    private readonly file: string,
    text: string,
  ) {
    // The failsafe schema leaves every scalar as text: what `1.10` or `no` means depends on the key that holds it.
    const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter: this.lines } as const;
    const [document, ...others] = parseAllDocuments(text, options);
    for (const error of document?.errors ?? []) this.fail(this.lineAt(error.pos[0]), `invalid YAML: ${error.message}`);
    const ignored = others.find(({ contents }) => contents && contents.range[1] > contents.range[0]);
    if (ignored) this.warn(this.lineAt(ignored.range[0]), 'only the first YAML document is read');
    this.root = document?.contents ?? null;
    this.linkAliases();
  }

  /** In the order of their lines. */
  get warnings(): string[] {
    const all = [...this.lineOfWarning].sort((a, b) => a[1] - b[1]).map(([warning]) => warning);
    if (all.length <= MAX_WARNINGS) return all;
    return [...all.slice(0, MAX_WARNINGS), printable(`${this.file}: and ${all.length - MAX_WARNINGS} more warnings`)];
  }

  lineOf(node: Node): number {
    return this.lineAt(node.range?.[0] ?? 0);
  }

  /** The node that `node` stands for. */
  resolve(node: Node | null, line: number): Node | null {
    if (++this.values > MAX_VALUES) this.fail(line, `with its aliases, the file has over ${MAX_VALUES} values`);
    return isAlias(node) ? (this.targets.get(node) ?? null) : node;
  }

  fail(line: number, cause: string): never {
    throw new MeterdError('usage', printable(`${this.file}:${line}: ${cause}`));
  }

  warn(line: number, cause: string): void {
    this.lineOfWarning.set(printable(`${this.file}:${line}: ${cause}`), line);
  }

  private lineAt(offset: number): number {
    return Math.max(1, this.lines.linePos(offset).line);
  }

  /** In one pass: the library would search the whole document for each alias. */
  private linkAliases(): void {
    const anchors = new Map<string, Node>();
    visit(this.root, {
      Node: (_, node) => {
        if (isAlias(node)) {
          const cause = `there is no anchor for ${quote(`*${node.source}`)}; put a match that starts with * in quotes`;
          this.targets.set(node, anchors.get(node.source) ?? this.fail(this.lineOf(node), cause));
        } else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }
}

/** A piece of the file, for a message. */
export function quote(text: string): string {
  return `"${text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text}"`;
}
