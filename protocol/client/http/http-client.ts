import { type Clock, systemClock } from '../../model/clock.js';
import { formatDuration } from '../../model/units.js';
import type { ConnectOptions, DriverClass, HttpDriver, HttpRequest, ReplyHeaders } from './driver.js';

/** What came of a request, as far as it got. */
export interface Exchange {
  /** This is false only if no byte of the request was written. */
  readonly mayHaveArrived: boolean;
  /** This is 0 if no reply began. */
  readonly status: number;
  readonly headers: ReplyHeaders;
  readonly body: Buffer;
  /** This is set unless the whole reply arrived. */
  readonly error: Error | undefined;
}

export function usualDriver(): DriverClass {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- a program that brings its own driver saves the time
  return (require('./load-driver.js') as typeof import('./load-driver.js')).Driver;
}

/** One connection to one origin. It carries one request at a time, and reconnects when needed. */
export class HttpClient {
  private driver: HttpDriver | undefined;
  private endExchange: ((error: Error) => void) | undefined;

  /** A reply whose body is longer than `maxReplyBytes` is cut off, with an error. */
  constructor(
    private readonly origin: string,
    private readonly options: ConnectOptions,
    private readonly maxReplyBytes: number,
    private readonly clock: Clock = systemClock,
    private readonly Driver = usualDriver(),
  ) {}

  /** Sends a request and waits for the reply. It never rejects. */
  exchange(request: HttpRequest, timeoutMs: number): Promise<Exchange> {
    const { maxReplyBytes } = this;
    const driver = (this.driver ??= new this.Driver(this.origin, this.options));
    return new Promise((resolve) => {
      const chunks: Buffer[] = [];
      let head = { status: 0, headers: {} };
      let mayHaveArrived = false;
      let bytes = 0;
      let hasEnded = false;
      // Closing makes sure that a request that still waits for its connection is not written after the timeout.
      const cancelTimeout = this.clock.after(timeoutMs, () => this.close(`no answer in ${formatDuration(timeoutMs)}`));
      const onEnd = (this.endExchange = (error?: Error): void => {
        if (hasEnded) return;
        hasEnded = true;
        cancelTimeout();
        const body = Buffer.concat(chunks.splice(0), Math.min(bytes, maxReplyBytes));
        resolve({ ...head, mayHaveArrived, body, error });
      });
      driver.send(request, {
        onWrite: () => void (mayHaveArrived = true),
        onHead: (status, headers) => void (head = status < 200 ? head : { status, headers }),
        onData: (chunk) => {
          if (hasEnded) return;
          chunks.push(chunk);
          bytes += chunk.length;
          if (bytes > maxReplyBytes) this.close(`the reply is longer than ${maxReplyBytes} bytes`);
        },
        onEnd,
      });
    });
  }

  /** Closes the connection. A request that is under way ends with an error that gives `reason`. */
  close(reason = 'the connection was closed'): void {
    this.endExchange?.(new Error(reason));
    this.driver?.destroy();
    this.driver = undefined;
  }
}
