import { buildConnector, Client } from 'undici';
import type { ConnectOptions, HttpDriver, HttpRequest, RequestEvents } from './driver.js';

/** The usual driver. Loading this file kills a process that cannot run WebAssembly: get it from `load-driver.ts`. */
export class UndiciDriver implements HttpDriver {
  private readonly client: Client;
  /** Each attempt gets a new controller, because a socket never removes its listener from a signal. */
  private connecting: AbortController | undefined;

  constructor(origin: string, options: ConnectOptions) {
    // undici's own connector cannot abort a connection that is still being made.
    const connect: buildConnector.connector = (target, callback) => {
      try {
        const { signal } = (this.connecting = new AbortController());
        buildConnector({ ...options(), signal, maxCachedSessions: 0 })(target, callback);
      } catch (error) {
        queueMicrotask(() => callback(error as Error, null));
      }
    };
    this.client = new Client(origin, { connect, headersTimeout: 0, bodyTimeout: 0 });
  }

  send(request: HttpRequest, events: RequestEvents): void {
    this.client.dispatch(request, {
      onRequestStart: () => events.onWrite(),
      onResponseStart: (_, status, headers) => events.onHead(status, headers),
      onResponseData: (_, chunk) => events.onData(chunk),
      onResponseEnd: () => events.onEnd(),
      onResponseError: (_, error) => events.onEnd(error),
    });
  }

  destroy(): void {
    this.client.destroy(() => {});
    this.connecting?.abort();
  }
}
