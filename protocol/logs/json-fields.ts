import type { LineFields } from './format.js';

/** A string, or a colon with a bare value and its comma. A string may lack its end, which keeps the search linear. */
const NGINX_TOKEN = /"(?:[^"\\]|\\.)*"?|(?<=" ?):([-\d., :]*)(,(?= *")|(?=\}))/gs;
const NGINX_ESCAPES = /(?:\\x[\da-f]{2})+|\\./gis;

/** Returns undefined unless the line is a JSON object. */
export function parseJsonFields(line: string): LineFields | undefined {
  if (line[0] !== '{' || line.at(-1) !== '}') return undefined;
  const object = tryParse(line) ?? tryParse(repairNginx(line));
  return object && ((name) => lookUp(object, name));
}

function tryParse(json: string): object | undefined {
  // A stack trace would be most of the cost of a broken line.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return JSON.parse(json) as object;
  } catch {
    return undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * Without `escape=json`, nginx writes bytes as `\x22`. A variable that stands without quotes may be `-`, nothing at all,
 * the status `000`, or a list such as `0.001, 0.002` when several upstream servers were tried.
 */
function repairNginx(line: string): string {
  const decode = (escapes: string): string =>
    escapes.length > 2
      ? JSON.stringify(Buffer.from(escapes.replace(/\\x/gi, ''), 'hex').toString()).slice(1, -1)
      : escapes;
  return line.replace(NGINX_TOKEN, (token, value: string | undefined, comma: string) =>
    value === undefined ? token.replace(NGINX_ESCAPES, decode) : `:"${value.trim()}"${comma}`,
  );
}

/** Each dot of the name may be part of a key, or lead into an object. */
function lookUp(value: unknown, name: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const object = value as Record<string, unknown>;
  if (Object.hasOwn(object, name)) return object[name];
  for (let dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
    const key = name.slice(0, dot);
    const found = Object.hasOwn(object, key) ? lookUp(object[key], name.slice(dot + 1)) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}
