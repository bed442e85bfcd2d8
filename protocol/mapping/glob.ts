import type { Captures } from './template.js';

/** One part of a glob, split at its stars. So `node_*` is `['node_', '']`, and a part without a star has one piece. */
export type GlobPart = readonly string[];

export function splitGlob(glob: string): GlobPart[] {
  return glob.split('.').map((part) => part.split('*'));
}

export function matchGlob(glob: readonly GlobPart[], name: string): Captures | undefined {
  const texts = name.split('.');
  const captures = [name];
  return texts.length === glob.length && glob.every((part, i) => matchPart(part, texts[i], captures))
    ? captures
    : undefined;
}

/** Adds what each star stands for to `captures`. Each star but the part's last takes as little as it can. */
export function matchPart(pieces: GlobPart, text: string, captures?: string[]): boolean {
  if (pieces.length === 1) return text === pieces[0];
  const last = pieces[pieces.length - 1];
  if (!text.startsWith(pieces[0]) || !text.endsWith(last)) return false;
  const end = text.length - last.length;
  let at = pieces[0].length;
  for (let i = 1; i < pieces.length - 1; i++) {
    const found = text.indexOf(pieces[i], at);
    if (found < 0) return false;
    captures?.push(text.slice(at, found));
    at = found + pieces[i].length;
  }
  captures?.push(text.slice(at, end));
  return at <= end;
}
