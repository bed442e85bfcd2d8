// Decimal numbers that are hard to round, and a check that the scanner reads each to the very double that `Number` gives.
import { strictEqual } from 'node:assert';
import { Stat } from '../../../workers/store/stats.ts';
import { makeMemory, makeWorker } from '../worker.mjs';
import { choices } from './choices.mjs';

/** A number of 1 to 25 digits, perhaps with zeros in front, a point and an exponent. */
export function anyDecimal({ below, chance, pick, some }) {
  const digits = (chance(0.15) ? '0'.repeat(below(22)) : '') + some(1, 25, () => below(10)).join('');
  const point = below(digits.length + 1);
  const exponent = `${pick(['e', 'E'])}${pick(['', '+', '-', '-'])}${pick(['', '', '00'])}${below(pick([5, 25, 250]))}`;
  return (chance(0.7) ? `${digits.slice(0, point)}.${digits.slice(point)}` : digits) + (chance(0.4) ? exponent : '');
}

/** The middle between two neighbouring doubles, cut to 16 to 25 digits and perhaps moved by one in the last. */
export function nearTie({ below, chance, pick }) {
  const odd = 2n ** 53n + 2n * (BigInt(below(2 ** 26)) * 2n ** 26n + BigInt(below(2 ** 26))) + 1n;
  // With few halvings the middle has so few digits that the tie is exact.
  const halvings = chance(0.3) ? below(4) : below(80);
  const exact = String(odd * 5n ** BigInt(halvings) * (halvings === 0 ? 2n ** BigInt(below(7)) : 1n));
  const length = Math.min(exact.length, chance(0.8) ? 16 + below(4) : 16 + below(10));
  const digits = String(BigInt(exact.slice(0, length)) + pick([0n, 0n, 1n, -1n]));
  const decimals = halvings - (exact.length - length);
  if (decimals <= 0 || chance(0.3)) return `${digits}e${-decimals}`;
  const padded = digits.padStart(decimals + 1, '0');
  return `${padded.slice(0, -decimals)}.${padded.slice(-decimals)}`;
}

let worker;

/** Throws if one of `texts` is misread. Returns how many of them went through the plain parser. */
export function checkTexts(texts) {
  worker ??= makeWorker(makeMemory());
  const { context } = worker;
  const [sink, values] = [context.laneSink('udp'), []];
  worker.send('level:1|g\n'.repeat(10));
  sink.write = (_, __, ___, [value]) => values.push(value);
  const parsedBefore = context.stats.total(Stat.Parsed);
  context.countLines(Buffer.from(texts.map((text) => `level:${text}|g`).join('\n')), sink);
  texts.forEach((text, i) => strictEqual(values[i], Number(text), `${text} was read as ${values[i]}`));
  return context.stats.total(Stat.Parsed) - parsedBefore;
}

/** Like `checkTexts`, for `count` numbers of one seed. */
export function checkNumbers(seed, count) {
  const choose = choices(seed);
  const number = () => choose.pick(['', '', '-', '+']) + choose.pick([anyDecimal, nearTie])(choose);
  return checkTexts(Array.from({ length: count }, number));
}
