import { unescape } from 'node:querystring';

/** What a framework has read from a path, decoded. Express gives a wildcard as a list. */
export type PathParameters = Readonly<Record<string, unknown>>;

/**
 * Puts `:name` back where the value of a parameter stands in `path`. Returns undefined if some value is not a whole segment.
 * Of equal segments the last is taken, since fixed ones tend to come first.
 */
export function restorePattern(path: string, parameters: [name: string, value: unknown][]): string | undefined {
  const segments = path.split('/');
  let end = segments.length;
  for (const [name, value] of parameters.toReversed()) {
    if (value === undefined) continue;
    end = segments.slice(0, end).findLastIndex((segment) => unescape(segment) === value);
    // What stands before the first slash is no segment.
    if (end <= 0) return undefined;
    segments[end] = `:${name}`;
  }
  return segments.join('/');
}
