import type { ServerResponse } from 'node:http';
import type { Writable } from 'node:stream';
import { constants, createGzip } from 'node:zlib';
import {
  PROTOBUF_CONTENT_TYPE,
  TEXT_CONTENT_TYPE,
  wantsGzip,
  wantsProtobuf,
} from '../../protocol/exposition/negotiation.js';
import { AppendBuffer } from '../../protocol/wire/append-buffer.js';
import { CHUNK_BYTES, type ExemplarSource, protobufBody, textBody } from '../export/scrape-body.js';
import { pausesFor } from '../series/pacing.js';
import type { SeriesReader } from '../series/series-reader.js';
import type { ZeroFirst } from '../series/zero-first.js';
import type { OwnMetrics } from '../telemetry/own-metrics.js';
import type { Call } from './routes.js';

const MAX_SCRAPER_NAME_CHARS = 200;
/** Prometheus' default. A scrape pauses for datagrams for a share of its own timeout or of this, whichever is less. */
const USUAL_TIMEOUT_SECONDS = 10;
const GIVE_WAY_SHARE = 0.3;

export interface ScrapeSource {
  readonly series: SeriesReader;
  readonly zeroFirst: ZeroFirst;
  /** Brings `series` up to date. */
  refresh(): Promise<void>;
}

/**
 * Answers a scrape a chunk at a time, and makes the next only when the last has left. So a slow reader holds one
 * chunk, and nobody else waits for it. In protobuf a chunk is a whole metric, since its length comes first.
 */
export async function scrape(
  { request, response, query }: Call,
  source: ScrapeSource,
  exemplars: ExemplarSource,
  ownMetrics: OwnMetrics,
  hasBacklog: () => boolean,
): Promise<void> {
  const protobuf = wantsProtobuf(request.headers.accept)
    ? await import('../../protocol/exposition/protobuf.js')
    : undefined;
  const isGzip = wantsGzip(request.headers['accept-encoding']);
  response.setHeader('Content-Type', protobuf ? PROTOBUF_CONTENT_TYPE : TEXT_CONTENT_TYPE);
  response.setHeader('Vary', 'Accept, Accept-Encoding');
  if (isGzip) response.setHeader('Content-Encoding', 'gzip');
  if (request.method === 'HEAD') return void response.end();

  const own = ownMetrics.read('beforeSweep');
  await source.refresh();
  const timeoutHeader = request.headers['x-prometheus-scrape-timeout-seconds'];
  const scraper = query.get('scraper')?.slice(0, MAX_SCRAPER_NAME_CHARS) || request.socket.remoteAddress;
  const held = timeoutHeader === undefined ? undefined : source.zeroFirst.begin(String(scraper));
  const ownRows = [...own, ...ownMetrics.read('afterSweep')];
  const listing = await source.series.listYielding();
  const contents = {
    series: source.series,
    listing,
    releasedId: held?.releasedId ?? Infinity,
    ownRows,
  };
  const out = AppendBuffer.ofSize(CHUNK_BYTES + 16 * 1024);
  const body = protobuf ? protobufBody(contents, new protobuf.ProtobufWriter(out), exemplars) : textBody(contents, out);
  const timeoutMs = 1000 * Math.min(Number(timeoutHeader) || Infinity, USUAL_TIMEOUT_SECONDS);
  const pause = pausesFor(hasBacklog, GIVE_WAY_SHARE * timeoutMs);
  const isWhole = await send(body, out, response, isGzip, pause);
  held?.end(isWhole ? listing.lastId : undefined);
}

/** Returns whether all of it went out. */
async function send(
  body: Generator<void>,
  out: AppendBuffer,
  response: ServerResponse,
  isGzip: boolean,
  pause: () => Promise<void>,
): Promise<boolean> {
  if (response.destroyed) return false;
  const gzip = isGzip ? createGzip({ level: constants.Z_BEST_SPEED, chunkSize: 64 * 1024 }) : undefined;
  const sink: Writable = gzip ?? response;
  let wake = (): void => undefined;
  let isClosed = false;
  /** Resolves at the next `wake`, which also comes when the reply is closed. */
  const after = (start: () => void): Promise<void> =>
    new Promise((resolve) => {
      wake = resolve;
      start();
    });
  response.once('close', () => {
    isClosed = true;
    wake();
  });
  gzip?.pipe(response);
  try {
    for (let isLast = false; !isLast && !isClosed; out.length = 0) {
      isLast = body.next().done === true;
      if (out.length > 0) await after(() => sink.write(out.contents(), () => wake()));
      if (!isLast) await pause();
    }
    if (!isClosed) await after(() => sink.end());
    return response.writableFinished;
  } finally {
    gzip?.destroy();
  }
}
