/** The value of an `Authorization` header. */
export function basicAuthorization(user: string, password: string): string {
  return basic(Buffer.from(`${user}:${password}`));
}

/** The same for the `user:password@` of a URL, if it has that. */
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
