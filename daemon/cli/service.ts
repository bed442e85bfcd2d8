import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { codeOf, messageOf, MeterdError } from '../../protocol/model/error.js';
import { CommandLine } from '../config/command-line.js';
import { settingsTemplate } from '../config/settings-template.js';
import { loadSettings } from '../config/settings.js';
import { obstacles, packageObstacles, thisInstallation } from './service/installation.js';
import { planSecrets, SECRETS_FOLDER } from './service/secrets.js';
import { systemdVersion } from './service/systemd-version.js';
import {
  MACHINE_DROP_IN,
  PACKAGE_UNIT_FOLDER,
  renderUnits,
  renderUnitsBesidePackage,
  UNIT_HEADER,
} from './service/units.js';
import { print, warn } from './print.js';

const UNIT_FOLDER = '/etc/systemd/system';
/** `systemctl enable` links to the units from these folders. */
const LINK_FOLDERS = ['sockets.target.wants', 'multi-user.target.wants'];
const CONFIG_FILE = '/etc/meterd/meterd.yml';
const FOLLOW_FOLDER = '/etc/meterd/follow';
/** Before this version, `daemon-reload` closes all but one socket of an address, and a restart then loses datagrams. */
const KEEPS_TWIN_SOCKETS = 249;

const DESCRIPTION = `Writes systemd units that run this installation of meterd to ${UNIT_FOLDER}, and
${CONFIG_FILE} unless it exists. The sockets follow that file's addresses, workers and
read buffer, so run this again after changing those, or after moving Node or the package.
The unit meterd-follow@NAME follows log files, with the arguments in ${FOLLOW_FOLDER}/NAME.conf.
Where the Debian package is installed, it has the services, and this writes only what follows the file.`;

export async function run(args: string[]): Promise<number> {
  const command = new CommandLine('meterd service')
    .usage('install [options]')
    .description(DESCRIPTION)
    .argument('[ACTION]')
    .option('--root <DIR>', 'Write the files under DIR, as for an image or a package.', '/');
  const { root } = command.read<{ root: string }>(args);
  if (command.args[0] !== 'install' || root === '') {
    throw new MeterdError('usage', 'usage: meterd service install [--root DIR]');
  }
  try {
    await install(resolve(root));
  } catch (error) {
    if (error instanceof MeterdError || !(error instanceof Error && 'syscall' in error)) throw error;
    const hint = codeOf(error) === 'EACCES' ? '; run this as root, with sudo' : '';
    throw new MeterdError('install', `cannot install the service: ${messageOf(error)}${hint}`, { cause: error });
  }
  return 0;
}

/** Checks everything before it writes anything, so that a refusal leaves a working service as it was. */
async function install(root: string): Promise<void> {
  const isLive = root === '/';
  if (isLive && process.platform !== 'linux') throw new MeterdError('install', 'the service needs Linux and systemd');
  const installation = thisInstallation();
  const hasPackage = existsSync(join(root, PACKAGE_UNIT_FOLDER, MACHINE_DROP_IN));
  const problems = hasPackage ? packageObstacles(installation) : obstacles(installation);
  if (isLive && problems.length > 0) throw new MeterdError('install', problems.join('. Also, '));

  const configPath = join(root, CONFIG_FILE);
  const hasConfig = isTaken(configPath);
  // The service does not get this shell's METERD_* variables.
  const { settings } = loadSettings(hasConfig ? [`--config.file=${configPath}`] : [], {});
  // A relative path was resolved under `root`, where the service will not run.
  for (const name of ['statsd.listen-unixgram', 'statsd.listen-unixstream'] as const) {
    if (!isLive && settings[name].startsWith(`${dirname(configPath)}/`))
      settings[name] = settings[name].slice(root.length);
  }
  // This sets only the number of UDP sockets. The daemon still starts as many workers as its config says.
  if ((systemdVersion(root) ?? systemdVersion('/') ?? Infinity) < KEEPS_TWIN_SOCKETS) settings.workers = 1;
  const secrets = planSecrets(root);
  const rendered = await (hasPackage
    ? renderUnitsBesidePackage(settings, secrets.credentials)
    : renderUnits(installation, settings, secrets.credentials));
  const units = rendered.map(({ name, text }) => {
    const path = join(root, UNIT_FOLDER, name);
    return { name, path, text, before: ownUnitText(path) };
  });

  makeFolder(join(root, SECRETS_FOLDER), 0o700);
  makeFolder(join(root, FOLLOW_FOLDER), 0o755);
  if (!hasConfig) write(configPath, settingsTemplate());
  print(`${hasConfig ? 'Kept' : 'Wrote'} ${configPath}`);
  for (const { name, path, text, before } of units) {
    if (text === before) continue;
    if (text !== undefined) write(path, text);
    else for (const folder of ['', ...LINK_FOLDERS]) rmSync(join(root, UNIT_FOLDER, folder, name), { force: true });
    print(`${text === undefined ? 'Removed' : 'Wrote'} ${path}`);
  }

  for (const problem of [...problems, ...secrets.warnings]) warn(problem);
  const isFirst = !hasPackage && units.every(({ before }) => before === undefined);
  const socketsChanged = units.some(({ name, text, before }) => name.endsWith('.socket') && text !== before);
  process.stdout.write(nextSteps(isFirst, socketsChanged));
}

function nextSteps(isFirst: boolean, socketsChanged: boolean): string {
  const steps = (title: string, ...commands: string[]): string =>
    `\n${title}:\n${commands.map((command) => `  sudo systemctl ${command}\n`).join('')}`;
  const start = ['daemon-reload', 'enable --now meterd'];
  if (isFirst) return steps('To start meterd now and at every boot', ...start);
  if (!socketsChanged)
    return steps('To run this version, with the sockets held open', 'daemon-reload', 'restart meterd');
  const title = 'The sockets changed. To open them anew, which drops what is sent meanwhile';
  return steps(title, "stop 'meterd-*.socket'", ...start);
}

/** Returns the unit that an earlier run wrote at `path`, if any. Throws if the file there is someone else's. */
function ownUnitText(path: string): string | undefined {
  if (!isTaken(path)) return undefined;
  const text = lstatSync(path).isFile() ? readFileSync(path, 'utf8') : '';
  if (text.startsWith(UNIT_HEADER)) return text;
  throw new MeterdError('install', `${path} was not written by this command; unmask it or move it away first`);
}

/** Unlike `existsSync`, this is also true for a broken symbolic link. */
function isTaken(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** `chmod` overrides the umask here and in `write`. Under a strict one, the service could not read its config. */
function makeFolder(path: string, mode: number): void {
  if (existsSync(path)) return;
  makeFolder(dirname(path), 0o755);
  mkdirSync(path, mode);
  chmodSync(path, mode);
}

function write(path: string, text: string): void {
  makeFolder(dirname(path), 0o755);
  const draft = `${path}.new`;
  writeFileSync(draft, text, { flush: true });
  chmodSync(draft, 0o644);
  renameSync(draft, path);
}
