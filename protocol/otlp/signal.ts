/** The kinds of telemetry that meterd takes. Each is the last part of its path in OTLP/HTTP. */
export const SIGNALS = ['traces', 'metrics'] as const;

export type Signal = (typeof SIGNALS)[number];

/** What a sender of logs is told. */
export const NO_LOGS = 'meterd takes no OTLP logs: set OTEL_LOGS_EXPORTER=none, or send them elsewhere';
