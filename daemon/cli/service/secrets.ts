import { existsSync, readdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { systemdVersion } from './systemd-version.js';

export const SECRETS_FOLDER = '/etc/meterd/secrets';

/** systemd ignores `LoadCredential=` before this version. */
const LOADS_FILES = 247;
/** Before this version, a unit whose `LoadCredential=` names a folder fails to start. */
const LOADS_FOLDERS = 251;
/** A path like this needs no quoting in a unit, and gives a credential a valid name. */
const PLAIN_PATH = /^[\w.@+~/-]{1,240}$/;

export interface SecretsPlan {
  /** The values of the unit's `LoadCredential=` lines. */
  readonly credentials: string[];
  readonly warnings: string[];
}

/**
 * Decides how the service gets the files in the secrets folder. It goes by the systemd under `root`, or else by this
 * machine's. An old or unknown one is given each file, under the name that a new one would give it.
 */
export function planSecrets(root: string): SecretsPlan {
  const version = systemdVersion(root) ?? systemdVersion('/') ?? LOADS_FILES;
  if (version >= LOADS_FOLDERS) return { credentials: [`secret:${SECRETS_FOLDER}`], warnings: [] };
  if (version < LOADS_FILES) {
    return { credentials: [], warnings: [`systemd ${version} cannot pass on the files in ${SECRETS_FOLDER}`] };
  }
  const paths = filesIn(join(root, SECRETS_FOLDER));
  return {
    credentials: paths
      .filter((path) => PLAIN_PATH.test(path))
      .map((path) => `secret_${path.replaceAll('/', '_')}:${SECRETS_FOLDER}/${path}`),
    warnings: [
      `the unit names each file in ${SECRETS_FOLDER}, as systemd before ${LOADS_FOLDERS} needs; ` +
        'run this command again after adding or removing one',
      ...paths
        .filter((path) => !PLAIN_PATH.test(path))
        .map(
          (path) => `the secret ${JSON.stringify(path)} is left out; name it with up to 240 letters, digits and ._-`,
        ),
    ],
  };
}

/** Returns the paths, from `folder`, of the regular files in it and below it. */
function filesIn(folder: string): string[] {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(folder, join(entry.parentPath, entry.name)))
    .sort();
}
