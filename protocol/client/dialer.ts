import { buildConnector } from 'undici';

/** Makes the connections of one undici `Client`. Unlike the client, it can abort one that is still being made. */
export class Dialer {
  /** This is true if the latest attempt to connect succeeded. */
  hasConnected = false;
  /** Each attempt gets a new controller, because a socket never removes its listener from a signal. */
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
