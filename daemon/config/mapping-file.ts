import { createRequire } from 'node:module';
import { NO_MAPPING } from '../../protocol/mapping/config.js';
import type { ParsedMapping } from '../../protocol/mapping/parser.js';
import { readTextFile } from './text-file.js';

type ParserModule = typeof import('../../protocol/mapping/parser.js');

const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Reads the mapping file at `path`, if there is one. Errors and warnings read `FILE:LINE: cause`. */
export function loadMapping(path: string): ParsedMapping {
  if (path === '') return { config: NO_MAPPING, warnings: [] };
  const text = readTextFile(path, 'mapping file', MAX_FILE_BYTES);
  const { parseMapping } = createRequire(__filename)('../../protocol/mapping/parser.js') as ParserModule;
  return parseMapping(text, path);
}
