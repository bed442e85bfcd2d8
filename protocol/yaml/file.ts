import { type Alias, Composer, type Document, isAlias, Lexer, LineCounter, type Node, Parser, visit } from 'yaml';
import { MeterdError } from '../model/error.js';
import { printable } from '../model/printable.js';
import { standardizeYaml } from './standardize.js';

const MAX_DEPTH = 64;
/** Aliases let a small file expand to a huge tree, so every value that is read counts against this limit. */
const MAX_VALUES = 2_000_000;
const MAX_WARNINGS = 100;

/**
 * - `standard` is YAML 1.2, with any number of documents.
 * - `lenient` also takes what Go's yaml.v2 takes, and like it reads only the first document.
 * - `secret` is for files with credentials. No error quotes the file, and whatever is doubtful is refused: a repeated
 *   key, an unknown tag, a second document.
 */
export type YamlDialect = 'standard' | 'lenient' | 'secret';

/** A parsed YAML file, whose errors and warnings read `FILE:LINE: cause`. `readYaml` gives its values. */
export class YamlFile {
  /** The top node of each document. */
  readonly roots: (Node | null)[];
  private lines = new LineCounter();
  private readonly aliasTargets = new Map<Alias, Node>();
  private readonly lineOfWarning = new Map<string, number>();
  private valuesRead = 0;

  constructor(
    text: string,
    readonly path: string,
    readonly dialect: YamlDialect,
  ) {
    const parsers = { standard: 'parseStandard', lenient: 'parseLenient', secret: 'parseSecret' } as const;
    this.roots = this[parsers[dialect]](text).map(({ contents }) => contents);
    for (const root of this.roots) this.linkAliases(root);
  }

  /** The warnings so far, in the order of their lines. */
  get warnings(): string[] {
    const all = [...this.lineOfWarning].sort((a, b) => a[1] - b[1]).map(([warning]) => warning);
    if (all.length <= MAX_WARNINGS) return all;
    return [...all.slice(0, MAX_WARNINGS), printable(`${this.path}: and ${all.length - MAX_WARNINGS} more warnings`)];
  }

  error(line: number, cause: string): MeterdError {
    return new MeterdError('usage', printable(`${this.path}:${line}: ${cause}`));
  }

  warn(line: number, cause: string): void {
    this.lineOfWarning.set(printable(`${this.path}:${line}: ${cause}`), line);
  }

  lineAt(offset = 0): number {
    return Math.max(1, this.lines.linePos(offset).line);
  }

  /** Returns the node that an alias refers to, and any other node as it is. */
  resolve(node: Node | null, line: number): Node | null {
    if (++this.valuesRead > MAX_VALUES)
      throw this.error(line, `with its aliases, the file has over ${MAX_VALUES} values`);
    return isAlias(node) ? this.aliasTargets.get(node)! : node;
  }

  private parseStandard(text: string): Document.Parsed[] {
    const documents = this.parse(text);
    const [error] = documents.flatMap(({ errors }) => errors);
    if (!error) return documents;
    const line = this.lineAt(error.pos[0]);
    const advice = /: +\[[\w:.%]+\]:\d/.test(text.split('\n')[line - 1]) ? '; put an IPv6 address in quotes' : '';
    throw this.error(line, `not valid YAML: ${error.message}${advice}`);
  }

  private parseLenient(text: string): Document.Parsed[] {
    // Go's reader needs no blank between a closing quote or bracket and a comment.
    const errorIn = ([first]: Document.Parsed[]): Document['errors'][0] | undefined =>
      first?.errors.find(({ message }) => !message.startsWith('Comments must be separated'));
    let documents = this.parse(text);
    const error = errorIn(documents);
    if (error) {
      // If the rewritten text fails too, the error to report is the one in the text that the user wrote.
      const line = this.lineAt(error.pos[0]);
      const advice = error.code === 'BAD_DQ_ESCAPE' ? '; in single quotes a backslash stands for itself' : '';
      documents = this.parse(standardizeYaml(text));
      if (errorIn(documents)) throw this.error(line, `invalid YAML: ${error.message.slice(0, 200)}${advice}`);
    }
    const ignored = documents.splice(1).find(({ contents }) => contents && contents.range[1] > contents.range[0]);
    if (ignored) this.warn(this.lineAt(ignored.range[0]), 'only the first YAML document is read');
    return documents;
  }

  private parseSecret(text: string): Document.Parsed[] {
    const [document, second] = this.parse(text);
    const extra = second ? [{ code: 'MULTIPLE_DOCS', pos: second.range }] : [];
    const [fault] = [...document.errors, ...extra, ...document.warnings];
    if (!fault) return [document];
    // Only the code is shown, because the library's messages quote the text.
    const cause = fault.code.toLowerCase().replaceAll('_', ' ');
    throw this.error(this.lineAt(fault.pos[0]), `this is not valid YAML (${cause})`);
  }

  /**
   * The library recurses, and near the end of the stack V8 may abort the process instead of throwing. So its stages
   * run one by one here, and the depth is checked as the parser advances.
   */
  private parse(text: string): Document.Parsed[] {
    this.lines = new LineCounter();
    this.lines.addNewLine(0);
    const parser = new Parser(this.lines.addNewLine);
    const tokens = [];
    for (const lexeme of new Lexer().lex(text)) {
      tokens.push(...parser.next(lexeme));
      if (parser.stack.length > MAX_DEPTH) throw this.error(this.lineAt(parser.offset), 'nested too deeply');
    }
    const isSecret = this.dialect === 'secret';
    // The failsafe schema leaves every scalar as text: what `0660`, `1.10` or `no` means depends on its key.
    const composer = new Composer({ schema: 'failsafe', uniqueKeys: isSecret });
    return [...composer.compose([...tokens, ...parser.end()], isSecret, text.length)];
  }

  /** Finds every alias's anchor in one pass. The library would search the whole document for each alias. */
  private linkAliases(root: Node | null): void {
    const anchors = new Map<string, Node>();
    visit(root, {
      Node: (_, node) => {
        if (node.anchor) anchors.set(node.anchor, node);
        if (!isAlias(node)) return;
        const target = anchors.get(node.source);
        if (target) return void this.aliasTargets.set(node, target);
        const name = this.dialect === 'secret' ? 'for this alias' : `&${node.source.slice(0, 80)}`;
        throw this.error(
          this.lineAt(node.range?.[0]),
          `there is no anchor ${name}; put text that starts with * in quotes`,
        );
      },
    });
  }
}
