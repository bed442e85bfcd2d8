import type { RE2JS } from 're2js';
import { compileRegex, type Instruction } from './regex.js';
import type { Captures } from './template.js';

/** The limit for the tables of all the expressions in a pool. */
export const MAX_TABLE_BYTES = 8 * 1024 * 1024;
/** An instruction of a one-pass table takes about this much, besides its two lists of 4-byte numbers. */
const ONE_PASS_INSTRUCTION_BYTES = 512;

interface PooledRegex {
  readonly compiled: RE2JS;
  readonly onePassBytes: number;
  tableBytes: number;
  usesTables: boolean;
}

/**
 * Matches the regular expressions of one mapping within one budget of memory.
 *
 * re2js speeds an expression up with tables: a "one-pass" table that it builds at once, or a DFA that grows with the
 * texts it meets. Each can take megabytes, and re2js has no limit for several expressions together. So whenever the sum
 * is over the limit, the expression with the largest tables loses them for good. It gives the same answers without them,
 * still in linear time.
 */
export class RegexPool {
  tableBytes = 0;
  private readonly members: PooledRegex[] = [];

  /** Returns a function that finds the leftmost match, anywhere in a text. */
  add(source: string): (text: string) => Captures | undefined {
    const { compiled } = compileRegex(source);
    const member = { compiled, onePassBytes: onePassBytesOf(compiled), tableBytes: 0, usesTables: true };
    this.members.push(member);
    this.account(member);
    return (text) => this.find(member, text);
  }

  private find(member: PooledRegex, text: string): Captures | undefined {
    const { compiled, usesTables } = member;
    // Most rules do not match most names, and `test` finds that out far more cheaply. Only `test` builds a DFA.
    const captures = usesTables && !compiled.test(text) ? null : (compiled.exec(text) as Captures | null);
    // This frees the working memory of the match, which is large for an expression with many groups.
    if (compiled.re2().machinePool.length > 0) compiled.reset();
    if (usesTables) this.account(member);
    return captures ?? undefined;
  }

  private account(member: PooledRegex): void {
    const dfa = member.compiled.re2().lazyDFA;
    const tableBytes = member.onePassBytes + (dfa ? dfa.stateBudget - dfa.memBudget : 0);
    this.tableBytes += tableBytes - member.tableBytes;
    member.tableBytes = tableBytes;
    while (this.tableBytes > MAX_TABLE_BYTES) {
      const largest = this.members.reduce((a, b) => (b.tableBytes > a.tableBytes ? b : a));
      Object.assign(largest.compiled.re2(), { lazyDFA: null, onepass: null });
      this.tableBytes -= largest.tableBytes;
      largest.tableBytes = 0;
      largest.usesTables = false;
    }
  }
}

function onePassBytesOf(compiled: RE2JS): number {
  let bytes = 0;
  for (const { runes, next } of (compiled.re2().onepass?.inst ?? []) as Instruction[]) {
    bytes += ONE_PASS_INSTRUCTION_BYTES + 4 * ((runes?.length ?? 0) + (next?.length ?? 0));
  }
  return bytes;
}
