import { Command } from 'commander';
import { messageOf } from '../../protocol/model/error.js';

/** `; did you mean X?` for the candidate that `typed` was most likely meant to be, or '' if none is near. */
export function suggestion(typed: string, candidates: readonly string[], prefix = ''): string {
  const word = simplified(typed.slice(0, 100));
  const names = candidates.map(simplified);
  // Failing a misspelling, the word may be a part of a name, such as `listen-udp`.
  const name = nearest(word, names) ?? names.find((name) => word.length >= 3 && name.includes(word));
  return name === undefined ? '' : `; did you mean ${prefix}${candidates[names.indexOf(name)]}?`;
}

function simplified(name: string): string {
  return name.toLowerCase().replace(/[-_.]/g, '');
}

/** Commander offers its spelling check only in the error for an unknown command, so `names` pose as commands. */
function nearest(word: string, names: string[]): string | undefined {
  const speller = new Command().helpCommand(false).exitOverride();
  speller.configureOutput({ outputError: () => {} });
  for (const name of new Set(names)) speller.command(name);
  try {
    return speller.parse([word], { from: 'user' }).args[0];
  } catch (error) {
    return /\(Did you mean (?:one of )?(\w+)[\w, ]*\?\)$/.exec(messageOf(error))?.[1];
  }
}
