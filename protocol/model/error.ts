/**
 * A failure that the user can act on. The command line prints its message alone, with no stack trace, so the
 * message names the cause and what to do next. The code `usage` exits with 2, any other with 1.
 */
export class MeterdError extends Error {
  override readonly name = 'MeterdError';

  constructor(
    readonly code: string,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function messageOf(error: unknown): string {
  // Failing to connect to each of a host's addresses gives an error with no message of its own.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join(', ');
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error or a `MeterdError`. */
export function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | null | undefined)?.code;
}

/** Throws if a rule of the program itself is broken. `node:assert` would cost each thread memory. */
export function assertThat(isTrue: unknown, rule: string): asserts isTrue {
  if (!isTrue) throw new Error(`meterd has a bug, since this does not hold: ${rule}`);
}
