// Encodes and decodes the `sockaddr` structures of Linux.
import { isIPv4, type Socket, SocketAddress } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Linux } from './libc.js';

export interface InetAddress {
  readonly host: string;
  readonly port: number;
}

export const MAX_INET_ADDRESS_BYTES = 28;
const MAX_PATH_BYTES = 107;

/** `host` must be an IP address, not a name. */
export function encodeInet({ host, port }: InetAddress): Buffer {
  const isV4 = isIPv4(host);
  const address = Buffer.alloc(isV4 ? 16 : MAX_INET_ADDRESS_BYTES);
  address.writeUInt16LE(isV4 ? Linux.AF_INET : Linux.AF_INET6, 0);
  address.writeUInt16BE(port, 2);
  if (isV4) {
    address.set(host.split('.').map(Number), 4);
    return address;
  }
  const [ip, zone] = host.split('%');
  // `URL` rewrites a form such as `::ffff:1.2.3.4` into hexadecimal groups.
  const [head, tail = ''] = new URL(`http://[${ip}]`).hostname.slice(1, -1).split('::');
  const groupsOf = (text: string): number[] => (text ? text.split(':').map((group) => parseInt(group, 16)) : []);
  groupsOf(head).forEach((group, i) => address.writeUInt16BE(group, 8 + 2 * i));
  groupsOf(tail).forEach((group, i, all) => address.writeUInt16BE(group, 24 - 2 * (all.length - i)));
  if (zone)
    address.writeUInt32LE(Number(zone) || (networkInterfaces()[zone]?.find((each) => each.scopeid)?.scopeid ?? 0), 24);
  return address;
}

export function decodeInet(address: Buffer): InetAddress | undefined {
  const [family, port] = [address.readUInt16LE(0), address.readUInt16BE(2)];
  if (family === Linux.AF_INET) return { host: address.subarray(4, 8).join('.'), port };
  if (family !== Linux.AF_INET6) return undefined;
  const groups = address.toString('hex', 8, 24).replace(/.{4}(?!$)/g, '$&:');
  return { host: new SocketAddress({ address: groups, family: 'ipv6' }).address, port };
}

/** A path that starts with `@` is in the abstract namespace. */
export function encodeUnix(path: string): Buffer {
  const name = Buffer.from(path.replace(/^@/, '\0'));
  if (name.length > MAX_PATH_BYTES) throw new Error(`the path of a socket may take ${MAX_PATH_BYTES} bytes at most`);
  return Buffer.concat([Buffer.from([Linux.AF_UNIX, 0]), name]);
}

export function formatEndpoint({ host, port }: InetAddress): string {
  const plain = host.replace(/^::ffff:(?=\d+\.)/, '');
  return plain.includes(':') ? `[${plain}]:${port}` : `${plain}:${port}`;
}

export function senderOf({ remoteAddress: host, remotePort: port = 0 }: Socket): string | null {
  return host ? formatEndpoint({ host, port }) : null;
}
