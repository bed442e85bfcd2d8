import { cell, createSeries, pick, running } from '../../cells.mjs';
import { sendHttp } from '../../http-sender.mjs';
import { stream } from '../../load.mjs';
import { BareHttp } from '../../peers/bare-http.mjs';
import { Meterd } from '../../peers/meterd.mjs';
import { cpuPer } from './measure.mjs';

const SERIES = 200;
const SENDERS = { connections: 64, areProducers: false };

/** Requests with one JSON event each, against a server that does nothing with them. */
export async function oneEvent(report) {
  const cells = [Meterd, BareHttp].flatMap((Kind) => cell(Kind, SERIES, 'one-event', { form: 'json' }));
  const results = await running(cells, async () => {
    for (const each of cells) if (each.peer instanceof Meterd) await createSeries(each, 'batch');
    return cpuPer('packets', cells, 'batch', ({ peer, form }, seconds) =>
      sendHttp(peer, stream(form, SERIES, 'single'), Infinity, seconds, SENDERS),
    );
  });
  const ns = (id) => pick(results, { id }).ns;
  report.table(
    `Requests with one event, ${SENDERS.connections} at a time`,
    results.map((result) => ({
      Receiver: result.peer.name,
      'CPU ns per request': result.ns,
      Range: result.range,
      'Times bare': result.ns / ns('bare'),
      'Per second': result.perSecond,
      Counts: result.counts,
    })),
  );
  report.target('A request with one event / bare node:http', ns('meterd') / ns('bare'), 'at most', 2.5);
}
