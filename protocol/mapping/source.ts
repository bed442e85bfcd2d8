import {
  type Alias,
  type Document,
  isAlias,
  LineCounter,
  type Node,
  parseAllDocuments,
  visit,
  type YAMLError,
} from 'yaml';
import { MeterdError } from '../model/error.js';
import { printable } from '../model/printable.js';
import { refuseDeepYaml } from '../yaml/yaml.js';
import { standardizeYaml } from './loose-yaml.js';

/** Aliases let a small file stand for an endless one. */
const MAX_VALUES = 2_000_000;
const MAX_WARNINGS = 100;
const MAX_QUOTED_LENGTH = 80;

/** A mapping file as a YAML tree, and all that is said about its lines. */
export class Source {
  readonly root: Node | null;
  private readonly lines: LineCounter;
  private readonly targets = new Map<Alias, Node>();
  private readonly lineOfWarning = new Map<string, number>();
  private values = 0;

  constructor(
    private readonly file: string,
    text: string,
  ) {
    const strict = parse(text, file);
    const { documents, lines, error } = strict.error ? parse(standardizeYaml(text), file) : strict;
    this.lines = error ? strict.lines : lines;
    // What is wrong is told of the text as it was written.
    if (error && strict.error) this.fail(this.lineAt(strict.error.pos[0]), describe(strict.error));
    const [document, ...others] = documents;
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

function parse(
  text: string,
  file: string,
): { documents: Document.Parsed[]; lines: LineCounter; error: YAMLError | undefined } {
  refuseDeepYaml(text, file);
  const lines = new LineCounter();
  // The failsafe schema leaves every scalar as text: what `1.10` or `no` means depends on the key that holds it.
  const documents = parseAllDocuments(text, {
    schema: 'failsafe',
    uniqueKeys: false,
    prettyErrors: false,
    lineCounter: lines,
  });
  // Go's reader needs no blank between a closing quote or bracket and a comment.
  const error = documents[0]?.errors.find(({ message }) => !message.startsWith('Comments must be separated'));
  return { documents, lines, error };
}

function describe({ code, message }: YAMLError): string {
  const advice = code === 'BAD_DQ_ESCAPE' ? '; in single quotes a backslash stands for itself' : '';
  return `invalid YAML: ${message.slice(0, 200)}${advice}`;
}

/** A piece of the file, for a message. Text pasted from a web page has no-break spaces, which YAML takes for letters. */
export function quote(text: string): string {
  const shown = text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text;
  return `"${shown.replaceAll('\u00a0', '<no-break space>')}"`;
}
