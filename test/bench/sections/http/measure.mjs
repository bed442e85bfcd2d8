// What the comparisons of this section share: bodies of a megabyte, and CPU that is measured in turns.
import { setTimeout as sleep } from 'node:timers/promises';
import { inTurns, TAIL_MS } from '../../cells.mjs';
import { cpuWatch } from '../../kernel.mjs';
import { sized } from '../../options.mjs';
import { figure } from '../../report.mjs';
import { median, sum } from '../../statistics.mjs';

export const BODY_BYTES = sized(1_000_000, 100_000);

/** Packs the lines of `load` into bodies of about `bodyBytes`, and returns those as a load. */
export function inLargeBodies(load, bodyBytes = BODY_BYTES) {
  const perBody = Math.round((bodyBytes * load.packets.length) / sum(load.packets.map(({ length }) => length)));
  const packets = Array.from({ length: Math.floor(load.packets.length / perBody) }, (_, at) =>
    load.packets.slice(at * perBody, (at + 1) * perBody).join(''),
  );
  const tally = (first, count) => {
    const parts = Array.from({ length: count }, (_, at) =>
      load.tally(((first + at) % packets.length) * perBody, perBody),
    );
    const total = (field) => sum(parts.map((part) => part[field]));
    return { packets: count, events: total('events'), amount: total('amount') };
  };
  return { packets, tally, eventsPerPacket: load.eventsPerPacket * perBody };
}

/**
 * Gives the cells turns at `send(cell, seconds)`. Returns them with `ns`, the CPU for each `unit` of what was sent,
 * `perSecond` of those units, and the `range` of `ns` as text. `packet` names the warm-up, as for `inTurns`.
 */
export async function cpuPer(unit, cells, packet, send) {
  const measure = async (each, seconds) => {
    const cpuNs = cpuWatch(each.peer.pid);
    const tally = await send(each, seconds);
    await sleep(TAIL_MS);
    return { ...tally, ns: cpuNs() / (tally[unit] * (1 - tally.dropped / tally.packets)) };
  };
  return (await inTurns(cells, packet, measure)).map((result) => {
    const all = result.windows.map(({ ns }) => ns);
    const perSecond = median(result.windows.map((tally) => tally[unit] / tally.seconds));
    return { ...result, ns: median(all), perSecond, range: `${figure(Math.min(...all))}-${figure(Math.max(...all))}` };
  });
}
