import { createRequire } from 'node:module';
import { formatChoices, formatNamesOf, ONLY_BUILT_IN } from '../../protocol/logs/built-in.js';
import { type FormatSpec, type LogFormats, MAX_LOG_FORMATS } from '../../protocol/logs/format.js';
import type { Settings } from './settings.js';
import { readTextFile } from './text-file.js';
import { quoted, usageError } from './usage-error.js';

type FormatsFileModule = typeof import('../../protocol/logs/formats-file.js');

const MAX_FILE_BYTES = 1024 * 1024;

/** Reads the file of `--logs.config`, if there is one. Formats keep the numbers that they had `before` a reload. */
export function loadLogFormats(settings: Settings, before = ONLY_BUILT_IN): LogFormats {
  const own = readFormatsFile(settings['logs.config'], settings['events.api-label']);
  const formats = { own, names: [...new Set([...before.names, ...own.map(({ name }) => name)])] };
  if (formats.names.length > MAX_LOG_FORMATS) {
    throw usageError(`the daemon has had ${MAX_LOG_FORMATS} log formats since its start; more need a restart`);
  }
  const unknown = settings['logs.listen'].find(({ format }) => !formatNamesOf(formats).includes(format));
  if (unknown)
    throw usageError(`logs.listen names the unknown format ${quoted(unknown.format)}; ${formatChoices(formats)}`);
  return formats;
}

function readFormatsFile(path: string, apiLabel: string): FormatSpec[] {
  if (path === '') return [];
  const text = readTextFile(path, 'formats file', MAX_FILE_BYTES);
  const { parseFormatsFile } = createRequire(__filename)('../../protocol/logs/formats-file.js') as FormatsFileModule;
  return parseFormatsFile(text, path, apiLabel);
}
