/*
 * While anyone listens on its diagnostics channels, Fastify gives a failed request the status 500 before the error handler
 * runs. A handler that only sends or redirects would then answer with 500 in place of 200 or 302. This prevents that.
 */
import { channel } from 'node:diagnostics_channel';

const CHANNELS = ['error', 'end', 'asyncStart', 'asyncEnd'].map((name) =>
  channel(`tracing:fastify.request.handler:${name}`),
);
const [ERROR_CHANNEL] = CHANNELS;

/** Fastify sets `error` in its message, calls `reply.code` and publishes the error, with nothing in between. */
const ERROR: PropertyDescriptor & ThisType<{ reply: { code?: () => void } }> = {
  configurable: true,
  set() {
    const { reply } = this;
    const restore = (): void => {
      delete reply.code;
      ERROR_CHANNEL.unsubscribe(restore);
    };
    if (Object.hasOwn(reply, 'code')) return;
    reply.code = () => {};
    ERROR_CHANNEL.subscribe(restore);
  },
};

/** `message` tells of a handler's start. Under another tracer the service has the early status anyway, and keeps it. */
export function keepErrorStatus(message: object): void {
  if (!CHANNELS.some((each) => each.hasSubscribers)) Object.defineProperty(message, 'error', ERROR);
}
