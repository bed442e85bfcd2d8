import { buildConnector } from 'undici';

/** Makes the connections of one undici `Client`, and can end one that is under way, which the client cannot. */
export class Dialer {
  /** Whether the latest attempt succeeded. */
  hasConnected = false;
  /** One for each attempt, because a socket never takes its listener off a signal. */
  private attempt: AbortController | undefined;

  /** `options` is called for each connection, and may throw. */
  constructor(private readonly options: () => buildConnector.BuildOptions) {}

  readonly connect: buildConnector.connector = (target, callback) => {
    this.hasConnected = false;
    try {
      const { signal } = (this.attempt = new AbortController());
      const connector = buildConnector({ ...this.options(), signal, maxCachedSessions: 0 });
      connector(target, (...result) => {
        this.hasConnected = result[0] === null;
        callback(...result);
      });
    } catch (error) {
      queueMicrotask(() => callback(error as Error, null));
    }
  };

  hangUp(): void {
    this.attempt?.abort();
  }
}
