import type { Logger } from 'pino';
import type { Signal } from '../../protocol/otlp/signal.js';
import type { ServedCounts } from '../../workers/messages/port.js';

/** An SDK sends its spans every 5 s, so those of the requests that a histogram has counted may still be on their way. */
const SPAN_DELAY_MS = 7000;
/** Fewer requests than this say nothing. */
const MIN_REQUESTS = 20;
const CLEARLY_MORE = 1.5;
/** After a restart, histograms are ignored this long: they also count requests whose spans came before it. */
const RESTART_SECONDS = 120;
const MAX_SERVICES = 10_000;

interface ServiceCounts {
  /** Requests that histograms have counted since the last comparison, and spans that they have not yet matched. */
  requests: number;
  spans: number;
  state: 'counting' | 'waiting' | 'told';
}

/** Says once of each service that its histograms count clearly more requests than the spans that give its meters. */
export class SamplingWatch {
  /** The service that was first heard longest ago comes first. */
  private readonly services = new Map<string, ServiceCounts>();

  constructor(
    private readonly log: Logger,
    private readonly isRestarted: boolean,
    private readonly spanDelayMs = SPAN_DELAY_MS,
  ) {}

  note(signal: Signal, counts: ServedCounts): void {
    if (signal === 'metrics' && this.isRestarted && process.uptime() < RESTART_SECONDS) return;
    for (const [service, count] of counts) {
      const known = this.countsOf(service);
      if (signal === 'traces') known.spans += count;
      else known.requests += count;
      if (known.state !== 'counting' || known.requests < MIN_REQUESTS) continue;
      known.state = 'waiting';
      setTimeout(this.compare.bind(this, service, known, known.requests), this.spanDelayMs).unref();
    }
  }

  private countsOf(service: string): ServiceCounts {
    const { services } = this;
    let known = services.get(service);
    if (known) return known;
    if (services.size >= MAX_SERVICES) services.delete(services.keys().next().value!);
    services.set(service, (known = { requests: 0, spans: 0, state: 'counting' }));
    return known;
  }

  private compare(service: string, known: ServiceCounts, requests: number): void {
    const { spans } = known;
    known.state = requests > CLEARLY_MORE * spans ? 'told' : 'counting';
    known.requests -= requests;
    known.spans = Math.max(spans - requests, 0);
    if (known.state !== 'told') return this.note('metrics', [[service, 0]]);
    const advice = `For exact meters, set --otlp.meters-from=${service === '' ? '' : `${service}=`}metrics`;
    const message = "a service's histograms count more requests than its spans: its traces are sampled or not sent";
    this.log.warn({ service, requests, spans: Math.round(spans), advice }, `${message}; see --otlp.meters-from`);
  }
}
