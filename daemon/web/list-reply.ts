import type { ServerResponse } from 'node:http';
import { sendJson } from '../../workers/net/reply.js';
import { forEachYielding } from '../series/pacing.js';

/** A list of up to this many items is quick to spell in one piece. */
const SHORT_LIST = 100;
const CHUNK_CHARS = 64 * 1024;

/** Sends `{[key]: items, ...rest}` as JSON. A long list takes megabytes, so it is spelled and sent a piece at a time. */
export async function sendList(
  response: ServerResponse,
  key: string,
  items: Iterable<object>,
  rest: object & { total?: number },
): Promise<void> {
  const mostItems = Array.isArray(items) ? items.length : (rest.total ?? Infinity);
  if (mostItems <= SHORT_LIST) return sendJson(response, { [key]: [...items], ...rest });
  response.writeHead(200, { 'Content-Type': 'application/json' });
  let text = `{"${key}":[`;
  let separator = '';
  await forEachYielding(items, (item) => {
    if (response.destroyed) return;
    text += separator + JSON.stringify(item);
    separator = ',';
    if (text.length < CHUNK_CHARS) return;
    // Strings that queue up for a slow reader would later be encoded all at once.
    response.write(Buffer.from(text));
    text = '';
  });
  response.end(`${text}],${JSON.stringify(rest).slice(1)}\n`);
}
