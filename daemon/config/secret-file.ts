import { dirname, resolve } from 'node:path';
import { messageOf } from '../../protocol/model/error.js';
import { readYaml, type YamlValue } from '../../protocol/yaml/value.js';
import { readTextFile } from './text-file.js';

/** Reads a YAML file that holds secrets: errors name a line and a setting, and never quote a value. */
export function readSecretFile(path: string, what: string): YamlValue {
  return readYaml(readTextFile(path, what), path, 'secret', `the ${what}`)[0];
}

/** Reads the file that `field` names. A relative path starts at the folder of the YAML file. */
export function readNamedFile(field: YamlValue, path = field.text()): string {
  // The error for a missing file shows the path, which must not be a key that was pasted in its place.
  if (/-----|\p{Cc}/u.test(path)) throw field.error('must be the path of a file, not its contents');
  try {
    return readTextFile(resolve(dirname(field.file.path), path), 'file');
  } catch (error) {
    throw field.error(`is unusable: ${messageOf(error)}`);
  }
}
