import { findProgram } from '../../../support/programs.mjs';
import { cell, pick, running } from '../../cells.mjs';
import { deliverHttp, sendHttp } from '../../http-sender.mjs';
import { Load } from '../../load.mjs';
import { sized } from '../../options.mjs';
import { Meterd } from '../../peers/meterd.mjs';
import { figure } from '../../report.mjs';
import { TRAFFIC } from '../../traffic-lines.mjs';
import { sendUdp } from '../../udp-sender.mjs';
import { BODY_BYTES, cpuPer, inLargeBodies } from './measure.mjs';

const SERIES = sized(10_000, 200);
const EVENTS_PER_SECOND = 300_000;
const SENDERS = { connections: 4 };
const SOCKETS = 8;
/** By variant, the size of a body. The largest are just within the default of --http.max-request-size. */
const BODIES = { large: BODY_BYTES, largest: 16 * BODY_BYTES };
const titleOf = (variant) => (BODIES[variant] ? `HTTP, ${figure(BODIES[variant])}-byte bodies` : 'UDP, full datagrams');

/** The tagged counters of the section `traffic`, at the same rate in large bodies and in datagrams. */
export async function largeBatches(report) {
  const variants = [...Object.keys(BODIES), ...(findProgram('cc') ? ['large-udp'] : [])];
  const cells = variants.flatMap((variant) => cell(Meterd, SERIES, variant, { samples: /^shop_\S* (\S+)$/gm }));
  if (cells.length === 0) return;
  const { census, next } = TRAFFIC.counters.open(SERIES);
  const datagrams = new Load('full', sized(EVENTS_PER_SECOND, 10_000), next, SOCKETS);
  for (const each of cells) each.bodies = BODIES[each.variant] && inLargeBodies(datagrams, BODIES[each.variant]);
  const results = await running(cells, async () => {
    const everySeries = new Load('batch', SERIES, census);
    for (const { peer } of cells) await deliverHttp(peer, everySeries);
    return cpuPer('events', cells, 'batch', ({ peer, bodies }, seconds) =>
      bodies
        ? sendHttp(peer, bodies, EVENTS_PER_SECOND, seconds, SENDERS)
        : sendUdp(peer, datagrams, EVENTS_PER_SECOND, seconds),
    );
  });
  const timesUdp = ({ id, ns }) => ns / pick(results, { id, variant: 'large-udp' }).ns;
  report.table(
    `${figure(EVENTS_PER_SECOND)} tagged events per second, ${figure(SERIES)} series`,
    results.map((result) => ({
      Transport: titleOf(result.variant),
      Receiver: result.peer.name,
      'CPU ns per event': result.ns,
      Range: result.range,
      'Times UDP': timesUdp(result),
      'Per second': result.perSecond,
      Counts: result.counts,
    })),
  );
  for (const [variant, bytes] of Object.entries(BODIES)) {
    const own = pick(results, { id: 'meterd', variant });
    report.target(`An event in a body of ${figure(bytes)} bytes / one by UDP`, timesUdp(own), 'at most', 1.5);
  }
}
