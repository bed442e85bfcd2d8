/** Literal text, or the numbers of the groups that share a name. The first of them that matched gives the text. */
type Piece = string | readonly number[];

export type Template = readonly Piece[];

/** The whole match, then each star or group. A group that took no part in the match has no text. */
export type Captures = readonly (string | null | undefined)[];

export interface ParsedTemplate {
  readonly template: Template;
  /** The references, as written, that name no star or group. They expand to empty text. */
  readonly dangling: readonly string[];
}

export function expand(template: Template, captures: Captures): string {
  let text = '';
  for (const piece of template) {
    if (typeof piece === 'string') text += piece;
    else text += captures[piece.find((group) => typeof captures[group] === 'string') ?? piece[0]] ?? '';
  }
  return text;
}

/** As in statsd_exporter, either brace may be missing and a `$` does not end a reference: `$1$2` is a single one. */
export function parseGlobTemplate(text: string, stars: number): ParsedTemplate {
  return parse(text, /\$\{?([\w$]+)\}?/g, ([, name]) => (/^\d+$/.test(name) && +name <= stars ? [+name] : undefined));
}

/** The syntax of Go's `Regexp.Expand`: `$1`, `$name`, either in braces, and `$$` for a dollar sign. */
export function parseRegexTemplate(
  text: string,
  groups: number,
  named: ReadonlyMap<string, readonly number[]>,
): ParsedTemplate {
  return parse(text, /\$(?:\$|([\p{L}\p{Nd}_]+)|\{([\p{L}\p{Nd}_]+)\})/gu, ([reference, bare, braced]) => {
    if (reference === '$$') return '$';
    const name = bare ?? braced;
    if (!/^(?:0|[1-9]\d*)$/.test(name)) return named.get(name);
    return +name <= groups ? [+name] : undefined;
  });
}

function parse(
  text: string,
  references: RegExp,
  resolve: (reference: RegExpExecArray) => Piece | undefined,
): ParsedTemplate {
  const pieces: Piece[] = [];
  const dangling: string[] = [];
  let end = 0;
  for (const reference of text.matchAll(references)) {
    const piece = resolve(reference);
    if (piece === undefined) dangling.push(reference[0]);
    pieces.push(text.slice(end, reference.index), piece ?? '');
    end = reference.index + reference[0].length;
  }
  pieces.push(text.slice(end));
  return { template: pieces.filter((piece) => piece !== ''), dangling };
}
