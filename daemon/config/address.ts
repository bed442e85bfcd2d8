import { isIPv4, isIPv6 } from 'node:net';

export interface Address {
  /** An empty host means every interface. An IPv6 address has no brackets here. */
  host: string;
  port: number;
}

const ADDRESS = /^(?:\[(.+)\]|([\w.-]*)):(\d{1,5})$/;

/** Reads `host:9125`, `[::1]:9125` or `:9125`. */
export function parseAddress(text: string): Address | undefined {
  const [, bracketed, name, port] = ADDRESS.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) return undefined;
  // The resolver would read a mistyped `127.0.1` as some other address.
  const isValid = bracketed ? isIPv6(bracketed) : isIPv4(name) || !/^[\d.]+$/.test(name);
  return isValid ? { host: bracketed ?? name, port: Number(port) } : undefined;
}

export function formatAddress({ host, port }: Address): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}
