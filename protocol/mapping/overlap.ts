// Searches for a name that both a glob and a regular expression match.
import type { Regex } from './regex.js';

/** re2js's numbers for the instructions of a compiled program. Those from `Rune` on take a character. */
const enum Opcode {
  Alt = 1,
  AltMatch = 2,
  EmptyWidth = 4,
  Fail = 5,
  Match = 6,
  Rune = 8,
}

/** The bits of an `EmptyWidth` instruction that ask for the end of a line or of the text. */
const AT_END = 2 | 8;
/** A star is tried with these characters, in this order. */
const USUAL_CHARACTERS = [...'xabcdefghijklmnopqrstuvwyz1234567890_-ABCDEFGHIJKLMNOPQRSTUVWXYZ'];

interface ProgramStep {
  readonly op: Opcode;
  readonly out: number;
  readonly arg: number;
  matchRune(codePoint: number): boolean;
}

/** How many steps may still be taken, by all searches together. */
export interface SearchBudget {
  steps: number;
}

/**
 * Runs the expression's program and the glob side by side, from the start of a name, and returns a short name that
 * takes both to a match. That is only a candidate, which the caller must test: assertions such as `\b` are passed over.
 */
export function findCommonName({ compiled }: Regex, glob: string, budget: SearchBudget): string | undefined {
  const program = compiled.re2().prog as { inst: ProgramStep[]; start: number };
  const queue: { counter: number; at: number; name: string }[] = [];
  const seen = new Set<number>();
  const visit = (counter: number, at: number, name: string): void => {
    const state = counter * (glob.length + 1) + at;
    if (!seen.has(state)) queue.push({ counter, at, name });
    seen.add(state);
  };

  visit(program.start, 0, '');
  for (const { counter, at, name } of queue) {
    if (--budget.steps < 0) return undefined;
    const step = program.inst[counter];
    if (step.op === Opcode.Match) return name + glob.slice(at).replaceAll('*', USUAL_CHARACTERS[0]);
    if (step.op >= Opcode.Rune && at < glob.length) {
      const isStar = glob[at] === '*';
      const character = (isStar ? USUAL_CHARACTERS : [glob[at]]).find((each) => step.matchRune(each.charCodeAt(0)));
      // Here a star stands for one character or more, as it does in real names.
      if (character) visit(step.out, at + 1, name + character);
      if (character && isStar) visit(step.out, at, name + character);
    } else if (step.op < Opcode.Rune && step.op !== Opcode.Fail) {
      if (step.op === Opcode.EmptyWidth && step.arg & AT_END && at < glob.length) continue;
      visit(step.out, at, name);
      if (step.op === Opcode.Alt || step.op === Opcode.AltMatch) visit(step.arg, at, name);
    }
  }
  return undefined;
}
