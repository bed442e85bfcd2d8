import { cpuPerEvent, pick, prepare, RATES, rivals, running } from '../cells.mjs';
import { PACKET_TITLES, PAIRS, SIZES } from '../load.mjs';
import { sized, wants } from '../options.mjs';
import { figure } from '../report.mjs';

export const about = 'CPU per event over UDP, against the peers';
export const needs = ['cc'];

export async function run(report) {
  const packets = ['full', 'single'].filter((packet) => wants({ packet }));
  const results = [];
  for (const series of sized(SIZES, [200])) {
    const cells = rivals(series);
    // With many series netdata is busy even when nothing arrives, which would disturb the others.
    const apart = cells.filter(({ id }) => id === 'netdata' && series > 200);
    for (const group of [cells.filter((each) => !apart.includes(each)), apart])
      await running(group, async () => {
        for (const each of group) await prepare(each);
        for (const packet of packets) results.push(...(await cpuPerEvent(group, packet)));
      });
  }

  for (const packet of packets) {
    const shown = results.filter((result) => result.packet === packet);
    report.table(
      `${figure(RATES[packet])} events per second, ${PACKET_TITLES[packet]}`,
      shown.map(({ series, peer, columns }) => ({ Series: series, Receiver: peer.name, ...columns })),
    );
    for (const series of [200, PAIRS]) {
      const bars = shown
        .filter((each) => each.series === series)
        .map(({ peer, ns }) => ({ name: peer.name, value: ns }));
      if (bars.length > 0) report.chart.push({ title: `${figure(series)} series, ${PACKET_TITLES[packet]}`, bars });
    }
  }

  const target = (packet, series, [id, theirSeries], relation, bound) =>
    report.target(
      `meterd at ${figure(series)} series / ${id} at ${figure(theirSeries)}, ${PACKET_TITLES[packet]}`,
      pick(results, { id: 'meterd', series, packet }).ns / pick(results, { id, series: theirSeries, packet }).ns,
      relation,
      bound,
    );
  // Against collectd there are two bounds: to keep level with it, and to pull clear of it.
  for (const bound of [1, 0.5]) target('full', 200, ['collectd', 200], 'at most', bound);
  for (const bound of [1.5, 1]) target('full', PAIRS, ['collectd', 200], 'at most', bound);
  for (const series of [200, PAIRS]) target('full', series, ['netdata', series], 'below', 1);
  for (const bound of [1, 0.6]) target('single', 200, ['collectd', 200], 'at most', bound);
  target('single', PAIRS, ['collectd', 200], 'at most', 1.5);
}
