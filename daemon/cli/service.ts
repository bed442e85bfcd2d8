import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { codeOf, messageOf, MeterdError } from '../../protocol/model/error.js';
import { CommandLine } from '../config/command-line.js';
import { settingsTemplate } from '../config/settings-template.js';
import { loadSettings } from '../config/settings.js';
import { obstacles, thisInstallation } from './service/installation.js';
import { planSecrets, SECRETS_FOLDER } from './service/secrets.js';
import { renderUnits, UNIT_HEADER } from './service/units.js';
import { print, warn } from './print.js';

const UNIT_FOLDER = '/etc/systemd/system';
const CONFIG_FILE = '/etc/meterd/meterd.yml';

const DESCRIPTION = `Writes systemd units that run this installation of meterd to ${UNIT_FOLDER}, and
${CONFIG_FILE} unless it exists. The sockets follow that file's addresses, workers and
read buffer, so run this again after changing those, or after moving Node or the package.`;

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
  const problems = obstacles(installation);
  if (isLive && problems.length > 0) throw new MeterdError('install', problems.join('. Also, '));

  const configPath = join(root, CONFIG_FILE);
  const hasConfig = isTaken(configPath);
  // The service does not get this shell's METERD_* variables.
  const { settings } = loadSettings(hasConfig ? [`--config.file=${configPath}`] : [], {});
  // A relative path was resolved under `root`, where the service will not run.
  if (!isLive && settings['statsd.listen-unixgram'].startsWith(`${dirname(configPath)}/`)) {
    settings['statsd.listen-unixgram'] = settings['statsd.listen-unixgram'].slice(root.length);
  }
  const secrets = planSecrets(root);
  const units = (await renderUnits(installation, settings, secrets.credentials)).map(({ name, text }) => {
    const path = join(root, UNIT_FOLDER, name);
    return { name, path, text, before: ownUnitText(path) };
  });

  makeFolder(dirname(configPath), 0o755);
  makeFolder(join(root, SECRETS_FOLDER), 0o700);
  makeFolder(join(root, UNIT_FOLDER), 0o755);
  if (!hasConfig) write(configPath, settingsTemplate());
  print(`${hasConfig ? 'Kept' : 'Wrote'} ${configPath}`);
  for (const { name, path, text, before } of units) {
    if (text === before) continue;
    if (text !== undefined) write(path, text);
    else for (const stale of [path, join(dirname(path), 'sockets.target.wants', name)]) rmSync(stale, { force: true });
    print(`${text === undefined ? 'Removed' : 'Wrote'} ${path}`);
  }

  for (const problem of [...problems, ...secrets.warnings]) warn(problem);
  const isFirst = units.every(({ before }) => before === undefined);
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
  const draft = `${path}.new`;
  writeFileSync(draft, text, { flush: true });
  chmodSync(draft, 0o644);
  renameSync(draft, path);
}
