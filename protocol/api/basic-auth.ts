/** Returns the value of an `Authorization` header for basic authentication. */
export function basicAuthorization(user: string, password: string): string {
  return basic(Buffer.from(`${user}:${password}`));
}

/** Returns the `Authorization` value for a URL's `user:password@`, if it has one. */
export function authorizationIn({ username, password }: URL): string | undefined {
  return username || password ? basic(percentDecode(`${username}:${password}`)) : undefined;
}

function basic(credentials: Buffer): string {
  return `Basic ${credentials.toString('base64')}`;
}

/** Unlike `decodeURIComponent`, it keeps a `%` that starts no escape. */
function percentDecode(ascii: string): Buffer {
  const bytes = ascii.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(bytes, 'latin1');
}
