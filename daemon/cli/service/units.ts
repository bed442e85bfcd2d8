import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, MeterdError } from '../../../protocol/model/error.js';
import { formatAddress } from '../../config/address.js';
import type { Settings } from '../../config/settings.js';
import { resolveHost } from '../../supervisor/listeners.js';
import type { Installation } from './installation.js';

export const UNIT_HEADER =
  '# Written by "meterd service install", which replaces it. Change it with "systemctl edit".\n';

const TEMPLATE_FOLDER = join(require.resolve('meterd/package.json'), '../systemd');
const TEMPLATE_COMMAND = '/usr/bin/env meterd';

export interface Unit {
  name: string;
  /** The text is undefined for the socket of a listener that is turned off. */
  text: string | undefined;
}

type Directives = Record<string, string[]>;

/** Fills in the templates in systemd/ with this installation's paths, its sockets and its `LoadCredential=` values. */
export async function renderUnits(
  { node, main }: Installation,
  settings: Settings,
  credentials: string[],
): Promise<Unit[]> {
  const sockets = Object.entries(await socketDirectives(settings)).map(([listener, directives]) => {
    const name = `meterd-${listener}.socket`;
    const isOn = Object.values(directives)[0].length > 0;
    return { name, text: isOn ? fill(name, directives) : undefined };
  });
  const names = sockets.filter(({ text }) => text !== undefined).map(({ name }) => name);
  const list = names.length > 0 ? [names.join(' ')] : [];
  const service = fill('meterd.service', {
    Requires: list,
    After: [['network.target', ...list].join(' ')],
    Also: list,
    LoadCredential: credentials,
  });
  // systemd expands variables in a command's arguments, but not in its program.
  const command = `${word(node)} ${word(main.replaceAll('$', () => '$$'))}`;
  return [{ name: 'meterd.service', text: service.replace(TEMPLATE_COMMAND, () => command) }, ...sockets];
}

/** Returns each socket unit's directives. The first lists the addresses, and is empty if the listener is off. */
async function socketDirectives(settings: Settings): Promise<Record<string, Directives>> {
  const udp = await listenAddresses(settings, 'statsd.listen-udp');
  const path = settings['statsd.listen-unixgram'];
  const bufferBytes = settings['statsd.read-buffer'];
  return {
    udp: {
      ListenDatagram: udp.flatMap((address) => Array<string>(settings.workers).fill(address)),
      ReceiveBuffer: bufferBytes > 0 ? [String(bufferBytes)] : [],
    },
    tcp: { ListenStream: await listenAddresses(settings, 'statsd.listen-tcp') },
    http: { ListenStream: await listenAddresses(settings, 'http.listen-address') },
    web: { ListenStream: await listenAddresses(settings, 'web.listen-address') },
    unixgram: {
      ListenDatagram: path ? [literal(path)] : [],
      SocketMode: [settings['statsd.unixsocket-mode'].toString(8).padStart(4, '0')],
    },
  };
}

/** Returns the address, if any, as systemd writes it: with no host name, and as a bare port for all interfaces. */
async function listenAddresses(
  settings: Settings,
  name: `statsd.listen-${'udp' | 'tcp'}` | `${'http' | 'web'}.listen-address`,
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
    text = text.replace(new RegExp(`(^${key}=.*\n)+`, 'm'), () => values.map((value) => `${key}=${value}\n`).join(''));
  }
  return UNIT_HEADER + text;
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
