import type { ConnectionOptions } from 'node:tls';

export interface RemoteWriteConfig {
  /** Reads the secret's file at each call, so that it can be replaced while the daemon runs. May throw. */
  readonly authorization: () => string | undefined;
  /** Reads the certificates and the key at each call, for the same reason. May throw. */
  readonly tls: () => ReceiverTlsOptions;
  readonly headers: Readonly<Record<string, string>>;
  readonly timeoutMs: number;
  readonly followRedirects: boolean;
  readonly sendExemplars: boolean;
  readonly sendNativeHistograms: boolean;
  readonly maxSamplesPerSend: number;
  readonly minBackoffMs: number;
  readonly maxBackoffMs: number;
  readonly retryOn429: boolean;
  /** How long a request may wait in the queue. */
  readonly maxAgeMs: number;
}

export type ReceiverTlsOptions = Pick<
  ConnectionOptions,
  'secureContext' | 'servername' | 'rejectUnauthorized' | 'checkServerIdentity'
>;

export const REMOTE_WRITE_DEFAULTS: RemoteWriteConfig = {
  authorization: () => undefined,
  tls: () => ({}),
  headers: {},
  timeoutMs: 30_000,
  followRedirects: true,
  sendExemplars: true,
  sendNativeHistograms: false,
  maxSamplesPerSend: 10_000,
  minBackoffMs: 30,
  maxBackoffMs: 5000,
  retryOn429: true,
  // Prometheus and Mimir refuse what is an hour older than their newest sample.
  maxAgeMs: 30 * 60_000,
};
