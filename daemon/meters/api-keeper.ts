import type { Logger } from 'pino';
import type { HealthProblem } from '../../protocol/api/web-port.js';
import { labelValueIn } from '../../protocol/model/error-pair.js';
import { SERVICE_LABEL } from '../../protocol/model/names.js';
import { isPathApi } from '../../protocol/request/namer.js';
import { MAX_GUESSED_APIS, OTHER_API } from '../../protocol/request/request.js';
import { type KnownApis, NO_ENTRY } from '../../workers/store/known-apis.js';
import type { SeriesReader } from '../series/series-reader.js';

/** An API that was admitted but got no meter, as in a batch that was refused, is forgotten after two of these. */
const SWEEP_MS = 10 * 60_000;
/** In place of an entry's number of meters: it had none at the last sweep either. */
const UNUSED = -1;
const MAX_NAMED_SERVICES = 20;
const ADVICE = 'Name its routes with --events.route, then delete the meters that are not needed.';

/** Keeps the workers' table of known APIs in step with the meters, and tells of services that have no room left in it. */
export class ApiKeeper {
  /** By entry. */
  private readonly meterCounts: Int32Array;
  private readonly fullServices = new Set<string>();
  private isRestoring = true;

  /** Construct it before the journal is restored, so that it sees the restored meters appear. */
  constructor(
    private readonly series: SeriesReader,
    private readonly known: KnownApis,
    private readonly apiLabel: string,
    private readonly log: Logger,
  ) {
    this.meterCounts = new Int32Array(known.capacity);
    series.watch({ shown: (ref) => this.noteShown(ref), removed: (ref) => this.noteRemoved(ref) });
  }

  start(): void {
    this.isRestoring = false;
    setInterval(() => this.sweep(), SWEEP_MS).unref();
  }

  problems(): HealthProblem[] {
    return [...this.fullServices].map((service) => ({
      code: 'too_many_apis',
      message:
        `${service === '' ? 'Requests without a service have' : `The service ${JSON.stringify(service)} has`} ` +
        `${MAX_GUESSED_APIS} guessed APIs, so new ones count as ${OTHER_API}. ${ADVICE}`,
    }));
  }

  sweep(): void {
    const { known, meterCounts } = this;
    for (let entry = 0; entry < meterCounts.length; entry++) {
      if (!known.isInUse(entry) || meterCounts[entry] > 0) continue;
      if (meterCounts[entry] === UNUSED) this.forget(entry);
      else meterCounts[entry] = UNUSED;
    }
  }

  private noteShown(ref: number): void {
    const pair = this.pairOf(ref);
    if (!pair) return;
    const { known, meterCounts } = this;
    const [service, api] = pair;
    // The journal does not say which APIs were guessed. All that may have been count, or each restart would make room.
    const entry = known.add(service, api, this.isRestoring && api !== OTHER_API);
    if (entry !== NO_ENTRY) meterCounts[entry] = Math.max(meterCounts[entry], 0) + 1;
    // Of restored meters only `(other)` shows that the service has had guesses at all.
    if (!this.isRestoring || api === OTHER_API) this.checkRoom(service);
  }

  private checkRoom(service: string): void {
    const { fullServices } = this;
    if (fullServices.has(service) || fullServices.size >= MAX_NAMED_SERVICES || !this.known.isFull(service)) return;
    fullServices.add(service);
    const fields = { service, limit: MAX_GUESSED_APIS, advice: ADVICE };
    this.log.warn(fields, `a service has as many guessed APIs as it may, so new ones count as ${OTHER_API}`);
  }

  private noteRemoved(ref: number): void {
    const pair = this.pairOf(ref);
    const entry = pair ? this.known.find(...pair) : NO_ENTRY;
    if (entry !== NO_ENTRY && --this.meterCounts[entry] <= 0) this.forget(entry);
  }

  private forget(entry: number): void {
    this.meterCounts[entry] = 0;
    this.known.remove(entry);
    for (const service of this.fullServices) if (!this.known.isFull(service)) this.fullServices.delete(service);
  }

  /** Returns nothing for a series that no guess can lead to. A plain name is guessed only for spans, which have a service. */
  private pairOf(ref: number): [service: string, api: string] | undefined {
    if (!this.series.isMeter(ref)) return undefined;
    const labelText = this.series.labelText(ref);
    const service = labelValueIn(labelText, SERVICE_LABEL);
    const api = labelValueIn(labelText, this.apiLabel);
    return service !== '' || isPathApi(api) || api === OTHER_API ? [service, api] : undefined;
  }
}
