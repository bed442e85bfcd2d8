import { offer } from './cells.mjs';
import { sized } from './options.mjs';

/** Shares of what the peer takes from a flood, tried from the top until one passes without a drop. */
const SHARES = [0.95, 0.85, 0.7, 0.5, 0.3, 0.15];
const FLOOD_SECONDS = sized(0.4, 0.1);
const TRIAL_SECONDS = sized(0.8, 0.1);

/**
 * The most events per second that a running cell took without a drop, and whether the sender could offer no more.
 * The time to empty the receive buffer counts, so that a buffer cannot pass for speed.
 */
export async function highestRate(cell, packet) {
  const flood = await offer(cell, packet, Infinity, FLOOD_SECONDS);
  const taken = (flood.events * (1 - flood.dropped / flood.packets)) / flood.seconds;
  for (const rate of [...(flood.dropped === 0 ? [Infinity] : []), ...SHARES.map((share) => share * taken)]) {
    const trial = await offer(cell, packet, rate, TRIAL_SECONDS);
    if (trial.dropped === 0) return { rate: trial.events / trial.seconds, isSenderBound: rate === Infinity };
  }
  return { rate: NaN, isSenderBound: false };
}
