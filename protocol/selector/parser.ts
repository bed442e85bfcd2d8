import { messageOf } from '../model/error.js';
import { checkPattern, MAX_PATTERN_SIZE, patternSize } from './pattern.js';
import { type Condition, type MatchOperator, NAME_LABEL, type Selector, SelectorError } from './selector.js';

export const MAX_SELECTOR_CHARACTERS = 4096;
export const MAX_CONDITIONS = 64;

const SPACE = /\s*/y;
const METRIC_NAME = /[a-zA-Z_:][\w:]*/y;
const LABEL_NAME = /[a-zA-Z_]\w*/y;
const OPERATOR = /=~|!~|!=|=/y;
const STRING = /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`/y;
/** Go's escapes: a run of bytes in hex or octal, which together may spell one character, a code point, or a letter. */
const ESCAPE = /((?:\\x[\da-fA-F]{2}|\\[0-3][0-7]{2})+)|\\(u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|\\(.)/g;
const LETTER_ESCAPES: Readonly<Record<string, string | undefined>> = {
  a: '\x07',
  b: '\b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
  '\\': '\\',
};

/** Reads a PromQL selector, such as `name{a="x",b!="",c=~"y.*"}`. Throws a `SelectorError`. */
export function parseSelector(text: string): Selector {
  return new SelectorParser(text).parse();
}

class SelectorParser {
  private readonly conditions: Condition[] = [];
  /** Where the next token starts. Space is skipped as soon as the token before it is taken. */
  private at = 0;
  private patternSizes = 0;

  constructor(private readonly text: string) {}

  parse(): Selector {
    const { text, conditions } = this;
    if (text.length > MAX_SELECTOR_CHARACTERS) {
      this.fail(`a selector may have ${MAX_SELECTOR_CHARACTERS} characters at most`, MAX_SELECTOR_CHARACTERS);
    }
    this.take(SPACE);
    const name = this.take(METRIC_NAME);
    if (name !== undefined) conditions.push({ label: NAME_LABEL, operator: '=', value: name });
    if (this.take(/\{/y)) {
      while (!this.take(/\}/y)) {
        this.readCondition(name !== undefined);
        if (!this.take(/,/y) && text[this.at] !== '}') this.fail('expected a comma or }');
      }
      if (this.at < text.length) this.fail('expected nothing after }');
    } else if (name === undefined) this.fail("expected a metric's name or {");
    else if (/[.-]/.test(text.charAt(this.at))) this.fail("a metric's name has _ in place of dots and dashes");
    else if (this.at < text.length) this.fail("expected { or nothing after the metric's name");
    return conditions;
  }

  private readCondition(hasName: boolean): void {
    const start = this.at;
    if (this.conditions.length === MAX_CONDITIONS) this.fail(`a selector may test ${MAX_CONDITIONS} labels at most`);
    const quoted = this.readString();
    const label = quoted ?? this.take(LABEL_NAME) ?? this.fail("expected a label's name or }");
    const operator = this.take(OPERATOR) as MatchOperator | undefined;
    if (!operator && quoted === undefined) this.fail('expected =, !=, =~ or !~');
    // A quoted text that stands alone is the metric's name.
    const condition: Condition = operator
      ? { label, operator, value: this.readValue(operator) }
      : { label: NAME_LABEL, operator: '=', value: label };
    if (hasName && condition.label === NAME_LABEL) this.fail("the metric's name is given twice", start);
    this.conditions.push(condition);
  }

  private readValue(operator: MatchOperator): string {
    const start = this.at;
    const value = this.readString() ?? this.fail('expected a value in quotes');
    if (!operator.endsWith('~')) return value;
    this.patternSizes += patternSize(value);
    if (this.patternSizes > MAX_PATTERN_SIZE) {
      this.fail(`regular expressions may have ${MAX_PATTERN_SIZE} characters in all, with repeats written out`, start);
    }
    try {
      checkPattern(value);
    } catch (error) {
      this.fail(messageOf(error), start);
    }
    return value;
  }

  /** Returns undefined if no quote is next. */
  private readString(): string | undefined {
    const start = this.at;
    const quote = this.text.charAt(start);
    if (!/["'`]/.test(quote)) return undefined;
    const body = (this.take(STRING) ?? this.fail('this quote is never closed')).slice(1, -1);
    if (quote === '`') return body;
    return body.replace(ESCAPE, (_, bytes?: string, codePoint?: string, letter?: string, offset?: number) => {
      if (bytes) return Buffer.from(bytes.split('\\').slice(1).map(byteOf)).toString();
      if (codePoint) return String.fromCodePoint(parseInt(codePoint.slice(1), 16));
      if (letter === quote) return quote;
      return LETTER_ESCAPES[letter!] ?? this.fail('unknown escape; write \\\\ for a backslash', start + 1 + offset!);
    });
  }

  /** Takes the next token if the sticky `pattern` matches it. */
  private take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const token = pattern.exec(this.text)?.[0];
    if (token === undefined) return undefined;
    SPACE.lastIndex = this.at + token.length;
    SPACE.test(this.text);
    this.at = SPACE.lastIndex;
    return token;
  }

  private fail(reason: string, offset: number = this.at): never {
    throw new SelectorError(reason, this.text, offset);
  }
}

/** `digits` are `x41` or `101`. */
function byteOf(digits: string): number {
  return digits[0] === 'x' ? parseInt(digits.slice(1), 16) : parseInt(digits, 8);
}
