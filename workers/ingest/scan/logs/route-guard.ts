import type { ApiStart, KnownApis } from '../../../store/known-apis.js';
import type { Scanner } from '../scanner.js';
import { LogFound } from './layout.js';

const MAX_REMEMBERED_NOTES = 4096;

/** The text that is learned with a context. It says how to ask whether one of its routes is admitted. */
export function guardNote(service: string, method: string, mayAdd: boolean): string {
  return JSON.stringify([service, `${method} `, mayAdd]);
}

/** Tells which `Guarded` lines count as `(other)`, without making a string of their routes. */
export class RouteGuard {
  /** By the note's place, which holds until the scanner's tables are emptied. */
  private readonly notes = new Map<number, { readonly start: ApiStart; readonly mayAdd: boolean }>();
  private resets = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly known: KnownApis,
  ) {}

  /** If not, the plain reader must decide. */
  turnsAway(record: number): boolean {
    const { notes, known } = this;
    const { bytes, words, resets } = this.scanner;
    if (resets !== this.resets || notes.size > MAX_REMEMBERED_NOTES) notes.clear();
    this.resets = resets;
    const noteAt = words[record + LogFound.NoteAt];
    let note = notes.get(noteAt);
    if (!note) {
      const text = bytes.toString('utf8', noteAt, words[record + LogFound.NoteEnd]);
      const [service, method, mayAdd] = JSON.parse(text) as [string, string, boolean];
      notes.set(noteAt, (note = { start: known.startOf(service, method), mayAdd }));
    }
    const routeAt = words[record + LogFound.RouteAt];
    return !known.mayAdmit(note.start, bytes, routeAt, words[record + LogFound.KeyEnd], note.mayAdd);
  }
}
