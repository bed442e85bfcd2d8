import { type MappingConfig, NO_MAPPING } from '../../protocol/mapping/config.js';
import { readTextFile } from './text-file.js';

const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Reads the mapping file at `path`, if there is one. Errors and warnings read `FILE:LINE: cause`. */
export async function loadMapping(path: string): Promise<{ config: MappingConfig; warnings: string[] }> {
  if (path === '') return { config: NO_MAPPING, warnings: [] };
  const text = readTextFile(path, 'mapping file', MAX_FILE_BYTES);
  const { parseMapping } = await import('../../protocol/mapping/parser.js');
  return parseMapping(text, path);
}
