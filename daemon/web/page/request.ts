/** The daemon answered, but with an error. The message is the `detail` of its problem document. */
export class ErrorReply extends Error {
  constructor(
    readonly status: number,
    detail: string | undefined,
  ) {
    super(detail ?? `status ${status}`);
  }
}

/** Reads a route. `timeMs` is the time of the answer by the daemon's clock, which the reader's may not agree with. */
export async function read<Body>(
  path: string,
  timeoutMs: number,
  cancel = new AbortController(),
): Promise<{ body: Body; timeMs: number }> {
  // `fetch` refuses a URL with credentials, which a relative one would inherit from the address bar.
  const url = Object.assign(new URL(path, location.href), { username: '', password: '' });
  // Older phones lack `AbortSignal.any`.
  const timer = setTimeout(() => cancel.abort(), timeoutMs);
  try {
    const reply = await fetch(url, { cache: 'no-store', signal: cancel.signal });
    if (!reply.ok) {
      // A proxy's error page is not JSON.
      const problem = (await reply.json().catch(() => null)) as { detail?: string } | null;
      throw new ErrorReply(reply.status, problem?.detail);
    }
    return { body: (await reply.json()) as Body, timeMs: Date.parse(reply.headers.get('date') ?? '') || Date.now() };
  } finally {
    clearTimeout(timer);
  }
}
