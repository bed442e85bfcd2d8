import { printable } from '../../../protocol/model/printable.js';
import type { TopMeter } from './reader.js';

/** How a cell is cut to the width of its column. */
type Fit = (text: string) => string;

/** Writes all of a meter's labels, with those named in `first` in front. */
export function labelsText({ labels }: TopMeter, first: readonly string[] = []): string {
  const names = new Set([...first.filter((name) => Object.hasOwn(labels, name)), ...Object.keys(labels)]);
  return printable([...names].map((name) => `${name}=${labels[name]}`).join(','));
}

/** Returns each meter's labels, cut to fit. Where that would make meters look alike, what sets them apart is shown. */
export function fittedLabels(meters: readonly TopMeter[], fit: Fit): string[] {
  const cells = new Map(meters.map((meter) => [meter, fit(labelsText(meter))]));
  const siblings = new Map<string, TopMeter[]>();
  for (const meter of meters) {
    const key = JSON.stringify([meter.api, meter.error]);
    siblings.set(key, [...(siblings.get(key) ?? []), meter]);
  }
  for (const group of siblings.values()) {
    if (new Set(group.map((meter) => cells.get(meter))).size === group.length) continue;
    const attempts = shorterAndShorter(group).map((texts) => texts.map(fit));
    const best = attempts.reduce((a, b) => (new Set(b).size > new Set(a).size ? b : a));
    group.forEach((meter, i) => cells.set(meter, best[i]));
  }
  return meters.map((meter) => cells.get(meter)!);
}

/** Gives the telling labels in front; then only those, without the start that their values share; then only the values. */
function shorterAndShorter(group: readonly TopMeter[]): string[][] {
  const names = tellingLabels(group);
  const tails = names.map((name) => withoutSharedStart(group.map((meter) => valueOf(meter, name))));
  return [
    group.map((meter) => labelsText(meter, names)),
    group.map((_, row) => printable(`${names.map((name, i) => `${name}=${tails[i][row]}`).join(',')},…`)),
    group.map((_, row) => printable(tails.map((values) => values[row]).join(','))),
  ];
}

/** Picks few labels whose values tell all the meters apart, starting with those that have the most values. */
function tellingLabels(group: readonly TopMeter[]): string[] {
  const variety = (...names: string[]): number =>
    new Set(group.map((meter) => JSON.stringify(names.map((name) => valueOf(meter, name))))).size;
  const all = [...new Set(group.flatMap(({ labels }) => Object.keys(labels)))];
  const picked: string[] = [];
  let reached = 1;
  for (const { name } of all.map((name) => ({ name, values: variety(name) })).sort((a, b) => b.values - a.values)) {
    if (reached === group.length) break;
    const further = variety(...picked, name);
    if (further > reached) picked.push(name);
    reached = further;
  }
  return picked;
}

export function withoutSharedStart(values: readonly string[]): string[] {
  const present = values.filter((value) => value !== '').map((value) => [...value]);
  const shortest = Math.min(...present.map(({ length }) => length));
  let shared = 0;
  while (shared < shortest - 1 && present.every((value) => value[shared] === present[0][shared])) shared++;
  return values.map((value) => (value !== '' && shared > 1 ? `…${[...value].slice(shared).join('')}` : value));
}

function valueOf({ labels }: TopMeter, name: string): string {
  return Object.hasOwn(labels, name) ? labels[name] : '';
}
