/*
 * The common and combined log formats, read from left to right. Every mark is ASCII, so bytes give what characters give.
 *
 *   line    = anything  `] "`  request  `" `  status  [ ` ` anything ]
 *   status  = `-` or 1 to 3 digits, bare or in quotes
 *
 * The first `] "` opens the request. In it a backslash hides the next character. The first other quote that a status
 * follows closes it. So addresses, user, time and further fields may hold anything.
 */
import type { LineFields } from './format.js';

const OPENING = '] "';
const CLOSING = /" ("?)(-|\d{1,3})\1(?: |$)/y;
const TRAEFIK_DURATION = / (\d{1,15}ms)$/;

/** Gives the fields `request` and `status`. */
export function parseCombined(line: string): LineFields | undefined {
  const opening = line.indexOf(OPENING);
  if (opening < 0) return undefined;
  const start = opening + OPENING.length;
  for (let at = start; at < line.length; at++) {
    if (line[at] === '\\') at++;
    else if (line[at] === '"') {
      CLOSING.lastIndex = at;
      const status = CLOSING.exec(line)?.[2];
      if (status === undefined) continue;
      const request = line.slice(start, at);
      return (name) => (name === 'request' ? request : name === 'status' ? status : undefined);
    }
  }
  return undefined;
}

/** Traefik's text is the combined format with further fields, of which the last is `Duration`. */
export function parseTraefikText(line: string): LineFields | undefined {
  const field = parseCombined(line);
  return field && ((name) => (name === 'Duration' ? TRAEFIK_DURATION.exec(line)?.[1] : field(name)));
}
