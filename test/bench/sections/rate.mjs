import { prepare, rivals, running } from '../cells.mjs';
import { highestRate } from '../highest-rate.mjs';
import { PACKET_TITLES, SIZES } from '../load.mjs';
import { sized, wants } from '../options.mjs';

export const about = 'The highest rate over UDP without loss';
export const needs = ['cc'];

export async function run(report) {
  const packets = ['full', 'single'].filter((packet) => wants({ packet }));
  const rows = { full: [], single: [] };
  for (const cell of sized(SIZES, [200]).flatMap(rivals))
    await running([cell], async () => {
      await prepare(cell);
      const found = {};
      for (const packet of packets) found[packet] = await highestRate(cell, packet);
      const fault = await cell.peer.audit();
      for (const [packet, { rate, isSenderBound }] of Object.entries(found))
        rows[packet].push({
          Series: cell.series,
          Receiver: cell.peer.name,
          'Events per second': Math.round(rate / 1000) * 1000,
          Limit: isSenderBound ? 'the sender' : 'the receiver',
          Counts: fault || (rate ? 'agree' : 'LOST some at every rate'),
        });
    });
  for (const packet of packets) report.table(`Without a drop, ${PACKET_TITLES[packet]}`, rows[packet]);
}
