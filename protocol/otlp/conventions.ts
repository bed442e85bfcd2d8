// What OpenTelemetry's semantic conventions, the current and the older ones, say of a request that was served.
import { isErrorName } from '../request/error-name.js';
import type { ServedRequest } from '../request/request.js';
import { splitRoute } from '../request/route.js';

/** For each fact, the keys that may hold it. The first that is there wins. */
export const FACT_KEYS = {
  method: ['http.request.method', 'http.method'],
  route: ['http.route'],
  path: ['url.path', 'http.target', 'url.full', 'http.url'],
  status: ['http.response.status_code', 'http.status_code'],
  errorType: ['error.type'],
  rpcSystem: ['rpc.system.name', 'rpc.system'],
  rpcService: ['rpc.service'],
  rpcMethod: ['rpc.method'],
  rpcStatus: ['rpc.grpc.status_code', 'rpc.response.status_code', 'rpc.status_code', 'rpc.connect_rpc.error_code'],
  operation: ['messaging.operation.name', 'messaging.operation.type', 'messaging.operation'],
  template: ['messaging.destination.template', 'messaging.source.template'],
  destination: ['messaging.destination.name', 'messaging.source.name', 'messaging.destination'],
  isTemporary: ['messaging.destination.temporary', 'messaging.source.temporary', 'messaging.temp_destination'],
  isAnonymous: ['messaging.destination.anonymous', 'messaging.source.anonymous'],
} as const;

export type RequestFact = keyof typeof FACT_KEYS;
export const FACTS = Object.keys(FACT_KEYS) as RequestFact[];

/** What attributes say, each as the text that it would have in a label. None is empty. */
export type Facts = Partial<Record<RequestFact, string>>;

/** What a span says besides its attributes. */
export interface SpanOutline {
  readonly name: string;
  readonly isConsumer: boolean;
  readonly isFailed: boolean;
  readonly exceptionType: string;
}

/** The histograms of how long a server took, each with the one that has replaced it, if any. */
export const SERVER_DURATIONS: ReadonlyMap<string, string | undefined> = new Map([
  ['http.server.request.duration', undefined],
  ['http.server.duration', 'http.server.request.duration'],
  ['rpc.server.call.duration', undefined],
  ['rpc.server.duration', 'rpc.server.call.duration'],
]);

const NO_SPAN: SpanOutline = { name: '', isConsumer: false, isFailed: false, exceptionType: '' };
/** These use gRPC's statuses. Other systems put their own codes under the same keys. */
const LIKE_GRPC = /^(?:grpc|connect)/i;

export function factsOf(attributes: readonly { readonly key: string; readonly text: string }[]): Facts {
  const facts: Facts = {};
  for (const fact of FACTS) {
    for (const wanted of FACT_KEYS[fact]) {
      facts[fact] ||= attributes.find(({ key }) => key === wanted)?.text || undefined;
    }
  }
  return facts;
}

export function requestOf(facts: Facts, span = NO_SPAN): ServedRequest {
  const [routeMethod, route] = splitRoute(facts.route);
  const { method = routeMethod, path, errorType = '', rpcSystem = 'grpc', rpcMethod } = facts;
  const errorNames = [errorType, span.exceptionType];
  return {
    api: span.isConsumer ? consumerApiOf(facts) : undefined,
    rpcMethod: rpcMethod?.replace(/^\//, ''),
    // The current conventions have the service in the method, and a sender that follows both repeats it.
    rpcService: rpcMethod?.includes('/') ? undefined : facts.rpcService,
    method,
    route,
    path,
    name: span.name,
    errorName: errorNames.find((name) => isErrorName(name.trim())),
    grpcStatus: LIKE_GRPC.test(rpcSystem) ? facts.rpcStatus : undefined,
    status: /^\d{1,3}$/.test(facts.status ?? '') ? Number(facts.status) : undefined,
    isFailed: span.isFailed || errorNames.some(Boolean),
  };
}

function consumerApiOf({ operation, template, destination, isTemporary, isAnonymous }: Facts): string | undefined {
  const target = template ?? (isTemporary === 'true' || isAnonymous === 'true' ? '(temporary)' : destination);
  return operation && target && `${operation} ${target}`;
}
