// Strings that are compared by identity get numbers. A mark for each number says whether the current line has it.
import { Area } from '../layout';
import { TableEntry } from './table';

@unmanaged
class MarkState {
  /** The next number to give out. They start at 1. */
  numbers: u32;
  /** A number is marked if its mark equals this. */
  current: u32;
}

const state = changetype<MarkState>(memory.data(offsetof<MarkState>(), 4));

export function nextNumber(entry: TableEntry): u32 {
  store<TableEntry>(Area.Numbered + 4 * state.numbers, entry);
  return state.numbers++;
}

export function entryOfNumber(number: u32): TableEntry {
  return load<TableEntry>(4 * number, Area.Numbered);
}

/** What the marks and the way back from a number take. */
export function numberBytes(): u32 {
  return 6 * state.numbers;
}

export function clearNumbers(): void {
  wipe();
  state.numbers = 1;
}

export function unmarkAll(): void {
  if (state.current == u16.MAX_VALUE) wipe();
  state.current++;
}

export function mark(number: u32): void {
  store<u16>(Area.Marks + 2 * number, state.current);
}

export function isMarked(number: u32): bool {
  return load<u16>(Area.Marks + 2 * number) == state.current;
}

function wipe(): void {
  memory.fill(Area.Marks, 0, 2 * state.numbers);
  state.current = 0;
}
