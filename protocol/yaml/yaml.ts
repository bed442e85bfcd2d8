// What every reader of YAML here needs. They all parse with the failsafe schema, which leaves each scalar as text.
import { isScalar, Lexer, Parser } from 'yaml';
import { MeterdError } from '../model/error.js';

const MAX_DEPTH = 64;

/**
 * Call this before parsing any YAML. The parser recurses, and near the end of the stack V8 may abort the process
 * instead of throwing, which would let a reload of a bad file end the daemon.
 */
export function refuseDeepYaml(text: string, path: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH) {
      throw new MeterdError('usage', `${path}:${text.slice(0, parser.offset).split('\n').length}: nested too deeply`);
    }
  }
}

/** Whether `node` is absent, or is a word for null without quotes. */
export function isNull(node: unknown): boolean {
  return node === null || (isScalar(node) && node.type === 'PLAIN' && /^(|~|null|Null|NULL)$/.test(node.source ?? ''));
}

/** The words of YAML 1.1, which Prometheus and its exporters read. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^(y|yes|true|on)$/i.test(text)) return true;
  return /^(n|no|false|off)$/i.test(text) ? false : undefined;
}
