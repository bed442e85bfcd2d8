import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { Problem } from '../../../../protocol/api/problem.js';
import { PRODUCER_HEADERS as HEADERS } from '../../../../protocol/api/producer-headers.js';
import type { Origin } from '../../../messages/commit.js';
import { requireMethod } from '../../../net/request.js';
import type { CoordinatorLink } from '../../coordinator-link.js';
import type { Body } from './body.js';

export const PRODUCER_PATH = /^\/v1\/producers\/([^/]+)(\/description)?$/;
const ID = /^[\w.:@-]{1,128}$/;
const MAX_DESCRIPTION_BYTES = 256 * 1024;
const MAX_TOKEN_CHARS = 256;
/** By a header's name, its key in `request.headers`. A key that is made anew for each request is slow to look up. */
const HEADER_KEYS = Object.fromEntries(Object.values(HEADERS).map((name) => [name, name.toLowerCase()]));

/** Joining, describing and leaving, for a match of `PRODUCER_PATH`. Returns the body of a 200. */
export async function serveProducer(
  request: IncomingMessage,
  [, encodedId, descriptionSuffix]: RegExpExecArray,
  body: Body,
  link: CoordinatorLink,
): Promise<object> {
  const id = checkId(unescape(encodedId));
  if (descriptionSuffix) {
    requireMethod(request, 'PUT');
    const generation = numberIn(request, HEADERS.generation);
    const description = await readDescription(request, body);
    if (description === undefined) throw new Problem('bad_request', 'the description is missing');
    await link.ask({ type: 'describe', id, generation, description });
    return {};
  }
  requireMethod(request, 'POST', 'DELETE');
  if (request.method === 'DELETE') {
    await link.ask({ type: 'leave', id, generation: numberIn(request, HEADERS.generation) });
    return {};
  }
  const token = headerOf(request, HEADERS.joinToken) || undefined;
  if (token && token.length > MAX_TOKEN_CHARS) {
    throw new Problem('bad_request', `${HEADERS.joinToken} may have ${MAX_TOKEN_CHARS} characters at most`);
  }
  const { generation } = await link.ask({ type: 'join', id, token, description: await readDescription(request, body) });
  return { generation };
}

/** Who sent a batch, if it has any of the three headers. */
export function originOf(request: IncomingMessage): Origin | undefined {
  const id = headerOf(request, HEADERS.producer);
  if ((id ?? headerOf(request, HEADERS.generation) ?? headerOf(request, HEADERS.sequence)) === undefined)
    return undefined;
  if (id === undefined) throw new Problem('bad_request', 'Meterd-Generation and Meterd-Sequence need Meterd-Producer');
  const origin = {
    id: checkId(id),
    generation: numberIn(request, HEADERS.generation),
    sequence: numberIn(request, HEADERS.sequence),
  };
  if (origin.sequence === 0) throw new Problem('bad_request', 'Meterd-Sequence counts from 1');
  return origin;
}

function checkId(id: string): string {
  if (ID.test(id)) return id;
  throw new Problem('bad_request', "a producer's id is 1 to 128 letters, digits or characters of ._:@-");
}

function headerOf(request: IncomingMessage, name: string): string | undefined {
  return request.headers[HEADER_KEYS[name]] as string | undefined;
}

function numberIn(request: IncomingMessage, header: string): number {
  const text = headerOf(request, header) ?? '';
  if (/^\d{1,16}$/.test(text) && Number.isSafeInteger(Number(text))) return Number(text);
  throw new Problem('bad_request', `the header ${header} must be a whole number below 2^53`);
}

async function readDescription(request: IncomingMessage, body: Body): Promise<string | undefined> {
  const blocks = await body.read(request, MAX_DESCRIPTION_BYTES, 'the limit for descriptions');
  const text = Buffer.concat(blocks).toString().trim();
  if (text === '') return undefined;
  try {
    const description: unknown = JSON.parse(text);
    // `stringify` throws on what is nested too deep, which readers of /v1/producers could not handle either.
    if (text[0] === '{') return JSON.stringify(description);
  } catch {
    // Refused below, like any other text that is no object.
  }
  throw new Problem('bad_request', 'a description must be a JSON object');
}
