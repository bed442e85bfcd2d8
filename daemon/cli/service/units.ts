import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, MeterdError } from '../../../protocol/model/error.js';
import { formatAddress } from '../../config/address.js';
import { loadSettings, type Settings } from '../../config/settings.js';
import { resolveHost } from '../../supervisor/listeners.js';
import type { Installation } from './installation.js';

export const UNIT_HEADER =
  '# Written by "meterd service install", which replaces it. Change it with "systemctl edit".\n';

export const PACKAGE_UNIT_FOLDER = '/usr/lib/systemd/system';
/** A drop-in cannot take a `Requires=` back, but this one in /etc replaces the package's file of the same name. */
export const MACHINE_DROP_IN = 'meterd.service.d/10-machine.conf';

const TEMPLATE_FOLDER = join(require.resolve('meterd/package.json'), '../systemd');
const SERVICES = ['meterd.service', 'meterd-follow@.service'];
const TEMPLATE_COMMAND = '/usr/bin/env meterd';

export interface Unit {
  name: string;
  /** The text is undefined for a unit that must not be there, such as the socket of a listener that is off. */
  text: string | undefined;
}

type Directives = Record<string, string[]>;

/** Fills in the templates in systemd/ with this installation's paths, its sockets and its `LoadCredential=` values. */
export async function renderUnits(
  { node, main }: Installation,
  settings: Settings,
  credentials: string[],
): Promise<Unit[]> {
  const sockets = await renderSockets(settings);
  // systemd expands variables in a command's arguments, but not in its program.
  const command = `${word(node)} ${word(main.replaceAll('$', () => '$$'))}`;
  const services = renderServices(command, machineDirectives(sockets, credentials));
  return [...services, { name: MACHINE_DROP_IN, text: undefined }, ...sockets].map(withHeader);
}

/** Returns only what depends on the machine. The Debian package has the services, so that an upgrade renews them. */
export async function renderUnitsBesidePackage(settings: Settings, credentials: string[]): Promise<Unit[]> {
  const sockets = await renderSockets(settings);
  const services = SERVICES.map((name) => ({ name, text: undefined }));
  return [...services, renderDropIn(machineDirectives(sockets, credentials)), ...sockets].map(withHeader);
}

/** Returns the units that the Debian package holds. Its sockets are the defaults, for a machine with two cores. */
export async function renderPackageUnits(program: string): Promise<Unit[]> {
  const sockets = await renderSockets(loadSettings(['--workers=2'], {}).settings);
  const services = renderServices(program, machineDirectives([], []));
  return [...services, renderDropIn(machineDirectives(sockets, [])), ...sockets].filter(({ text }) => text);
}

function renderServices(command: string, directives: Directives): Unit[] {
  return SERVICES.map((name) => ({
    name,
    text: fill(name, name === 'meterd.service' ? directives : {}).replace(TEMPLATE_COMMAND, () => command),
  }));
}

function renderDropIn({ Requires, After, LoadCredential, Also }: Directives): Unit {
  const sections = { Unit: { Requires, After }, Service: { LoadCredential }, Install: { Also } };
  const texts = Object.entries(sections).map(([section, directives]) =>
    [`[${section}]\n`, ...Object.entries(directives).map(([key, values]) => lines(key, values))].join(''),
  );
  return { name: MACHINE_DROP_IN, text: texts.join('\n') };
}

/** Returns the directives of meterd.service that differ from one machine to the next. */
function machineDirectives(sockets: Unit[], credentials: string[]): Directives {
  const names = sockets.filter(({ text }) => text !== undefined).map(({ name }) => name);
  const list = names.length > 0 ? [names.join(' ')] : [];
  return { Requires: list, After: [['network.target', ...list].join(' ')], Also: list, LoadCredential: credentials };
}

async function renderSockets(settings: Settings): Promise<Unit[]> {
  return Object.entries(await socketDirectives(settings)).map(([listener, directives]) => {
    const name = `meterd-${listener}.socket`;
    const isOn = Object.values(directives)[0].length > 0;
    return { name, text: isOn ? fill(name, directives) : undefined };
  });
}

/** Returns each socket unit's directives. The first lists the addresses, and is empty if the listener is off. */
async function socketDirectives(settings: Settings): Promise<Record<string, Directives>> {
  const udp = await listenAddresses(settings, 'statsd.listen-udp');
  const paths = (path: string): string[] => (path ? [literal(path)] : []);
  const mode = [settings['statsd.unixsocket-mode'].toString(8).padStart(4, '0')];
  const bufferBytes = settings['statsd.read-buffer'];
  return {
    udp: {
      ListenDatagram: udp.flatMap((address) => Array<string>(settings.workers).fill(address)),
      ReceiveBuffer: bufferBytes > 0 ? [String(bufferBytes)] : [],
    },
    tcp: { ListenStream: await listenAddresses(settings, 'statsd.listen-tcp') },
    http: { ListenStream: await listenAddresses(settings, 'http.listen-address') },
    grpc: { ListenStream: await listenAddresses(settings, 'otlp.listen-grpc') },
    web: { ListenStream: await listenAddresses(settings, 'web.listen-address') },
    unixgram: { ListenDatagram: paths(settings['statsd.listen-unixgram']), SocketMode: mode },
    unixstream: { ListenStream: paths(settings['statsd.listen-unixstream']), SocketMode: mode },
  };
}

/** Returns the address, if any, as systemd writes it: with no host name, and as a bare port for all interfaces. */
async function listenAddresses(
  settings: Settings,
  name: `statsd.listen-${'udp' | 'tcp'}` | `${'http' | 'web'}.listen-address` | 'otlp.listen-grpc',
): Promise<string[]> {
  const address = settings[name];
  if (!address) return [];
  const { host, port } = address;
  if (port === 0) throw new MeterdError('usage', `${name} needs a port other than 0 for systemd to listen on`);
  if (host === '') return [String(port)];
  const found = await resolveHost(host).catch((error) => {
    throw new MeterdError('usage', `${name}: cannot find the host ${host}: ${messageOf(error)}`);
  });
  const [ip, zone] = found.split('%');
  return [literal(formatAddress({ host: ip, port }) + (zone ? `%${zone}` : ''))];
}

/** Returns the template `name`, in which the lines of each given directive are replaced by one line for each value. */
function fill(name: string, directives: Directives): string {
  let text = readFileSync(join(TEMPLATE_FOLDER, name), 'utf8');
  for (const [key, values] of Object.entries(directives)) {
    text = text.replace(new RegExp(`(^${key}=.*\n)+`, 'm'), () => lines(key, values));
  }
  return text;
}

function lines(key: string, values: string[]): string {
  return values.map((value) => `${key}=${value}\n`).join('');
}

function withHeader({ name, text }: Unit): Unit {
  return { name, text: text && UNIT_HEADER + text };
}

function word(path: string): string {
  return /^[\w/.@+-]+$/.test(path) ? path : `"${literal(path)}"`;
}

function literal(path: string): string {
  if (/[\p{Cc}"'\\]/u.test(path)) {
    throw new MeterdError('install', `a unit cannot name ${path}: it has a quote, backslash or control character`);
  }
  return path.replaceAll('%', '%%');
}
