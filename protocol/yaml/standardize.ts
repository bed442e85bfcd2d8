/** Matches a line up to its first value or quoted key: indentation, list dashes, a plain key, an anchor or tag. */
const LEAD = /( *(?:- +)*)((?:[^\s"'[{#][^\n#]*?)?: +)?(?:[&!]\S+ +)*/y;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*(?:''[^']*)*'`;
/** Matches quoted text, a comment or a bracket. A quote inside a word, as in `it's`, opens no text. */
const FLOW_TOKEN = new RegExp(String.raw`(?<![^\s[{,:])(?:${QUOTED})|(?<=\s)#[^\n]*|[[\]{}]`, 'gs');
const AFTER_QUOTED_KEY = /: +(?:[&!]\S+ +)*/y;
const INDENT = / */y;

/**
 * Rewrites what Go's YAML reader takes and the standard does not: brackets and quotes whose further lines are not
 * indented, and the escape `\'`. Every line keeps its number.
 */
export function standardizeYaml(text: string): string {
  let result = '';
  let copied = 0;
  /** Lines indented deeper than this continue an unquoted text. */
  let textIndent = Infinity;
  for (let at = 0; at < text.length; at = text.indexOf('\n', at) + 1 || text.length) {
    const indent = startingAt(INDENT, at).exec(text)![0].length;
    if (indent > textIndent || text[at + indent] === '\n') continue;
    const [lead, margin, key] = startingAt(LEAD, at).exec(text)!;
    at += lead.length;
    textIndent = key && /[^\s"'[{#]/.test(text[at] ?? '') ? margin.length : Infinity;
    while (/["'[{]/.test(text[at] ?? '')) {
      const end = endOfFlow(text, at);
      if (end === undefined) return text;
      const flow = text.slice(at, end).replace(FLOW_TOKEN, withoutQuoteEscape);
      result += text.slice(copied, at) + flow.replaceAll('\n', `\n${' '.repeat(margin.length + 1)}`);
      copied = end;
      at = end + (startingAt(AFTER_QUOTED_KEY, end).exec(text)?.[0].length ?? 0);
      if (at === end) break;
    }
  }
  return result + text.slice(copied);
}

/** Returns where the quoted text or the brackets that open at `start` end. */
function endOfFlow(text: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(startingAt(FLOW_TOKEN, start))) {
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    if (depth === 0) return index + token.length;
  }
  return undefined;
}

function withoutQuoteEscape(token: string): string {
  return token[0] === '"' ? token.replace(/\\./gs, (escape) => (escape === "\\'" ? "'" : escape)) : token;
}

/** Returns a copy of `pattern` that matches from `offset`, so that the shared patterns hold no state. */
function startingAt(pattern: RegExp, offset: number): RegExp {
  return Object.assign(new RegExp(pattern), { lastIndex: offset });
}
