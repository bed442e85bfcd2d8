import { createRequire } from 'node:module';
import type { LabelRulesConfig } from '../../protocol/relabel/config.js';
import type { ParsedRelabelFile } from '../../protocol/relabel/parser.js';
import type { Settings } from './settings.js';
import { readTextFile } from './text-file.js';

type RelabelParserModule = typeof import('../../protocol/relabel/parser.js');

const MAX_FILE_BYTES = 1024 * 1024;

/** Reads `--labels.drop` and the relabel file, if there is one. The file's errors read `FILE:LINE: cause`. */
export function loadLabelRules(settings: Settings): { config: LabelRulesConfig; warnings: string[] } {
  const { rules, warnings } = loadRelabelFile(settings['relabel.config']);
  const droppedLabels = settings['labels.drop'];
  for (const label of ['error', settings['events.api-label']]) {
    if (droppedLabels.includes(label)) warnings.push(`labels.drop has ${label}, which meters keep all the same`);
  }
  return { config: { rules, droppedLabels }, warnings };
}

function loadRelabelFile(path: string): ParsedRelabelFile {
  if (path === '') return { rules: [], warnings: [] };
  const text = readTextFile(path, 'relabel file', MAX_FILE_BYTES);
  const { parseRelabelFile } = createRequire(__filename)('../../protocol/relabel/parser.js') as RelabelParserModule;
  return parseRelabelFile(text, path);
}
