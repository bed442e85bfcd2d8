/** From a line's start to its first value or quoted key: indentation, list dashes, a plain key, an anchor or tag. */
const LEAD = /( *(?:- +)*)((?:[^\s"'[{#][^\n#]*?)?: +)?(?:[&!]\S+ +)*/y;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*(?:''[^']*)*'`;
/** A quote inside a word, as in `it's`, opens nothing. */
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
    const indent = matchAt(INDENT, text, at)![0].length;
    if (indent > textIndent || text[at + indent] === '\n') continue;
    const [lead, margin, key] = matchAt(LEAD, text, at)!;
    at += lead.length;
    textIndent = key && /[^\s"'[{#]/.test(text[at] ?? '') ? margin.length : Infinity;
    while (/["'[{]/.test(text[at] ?? '')) {
      const end = endOfFlow(text, at);
      if (end === undefined) return text;
      const flow = text.slice(at, end).replace(FLOW_TOKEN, withoutQuoteEscape);
      result += text.slice(copied, at) + flow.replaceAll('\n', `\n${' '.repeat(margin.length + 1)}`);
      copied = end;
      at = end + (matchAt(AFTER_QUOTED_KEY, text, end)?.[0].length ?? 0);
      if (at === end) break;
    }
  }
  return result + text.slice(copied);
}

/** Where the quoted text or the brackets that open at `start` end. */
function endOfFlow(text: string, start: number): number | undefined {
  let depth = 0;
  for (let token = matchAt(FLOW_TOKEN, text, start); token; token = FLOW_TOKEN.exec(text)) {
    if (token[0] === '[' || token[0] === '{') depth++;
    else if (token[0] === ']' || token[0] === '}') depth--;
    if (depth === 0) return FLOW_TOKEN.lastIndex;
  }
  return undefined;
}

function withoutQuoteEscape(token: string): string {
  return token[0] === '"' ? token.replace(/\\./gs, (escape) => (escape === "\\'" ? "'" : escape)) : token;
}

function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}
