import { Problem } from '../../protocol/api/problem.js';
import { isTrue } from '../../workers/net/request.js';
import { Slot } from '../../workers/store/layout.js';
import { forEachYielding } from '../series/in-turns.js';
import type { Parts } from './parts.js';

/** Batches wait for the commit under way, so a large removal takes many. */
const SLOTS_PER_COMMIT = 8192;
/** Unlike a batch, a removal is not taken back when its write fails. */
const NOT_ON_DISK =
  'the removal is unfinished: some or all of the series may be gone already, and a crash could bring them back; ' +
  'ask again until the answer is 200';

/** `DELETE /v1/meters` */
export function removeMeters(parts: Parts, query: URLSearchParams): Promise<number> {
  const { catalog } = parts.coordinator.ledger;
  const filters = filtersOf(query, ['api', 'error']).map(([name, value]) => [
    name === 'api' ? parts.meters.apiLabel : name,
    value,
  ]);
  return remove(parts, (slot) => {
    if (!catalog.isMeter(slot)) return false;
    const labels = new Map(catalog.labels(slot));
    return filters.every(([name, value]) => labels.get(name) === value);
  });
}

/** `DELETE /v1/series` */
export function removeSeries(parts: Parts, query: URLSearchParams): Promise<number> {
  const { slots } = parts.coordinator.ledger;
  const filters = filtersOf(query, ['metric']);
  return remove(parts, (slot) => filters.every(([, name]) => slots.keyText(slots.get(slot, Slot.Parent)) === name));
}

/** A mistyped or repeated parameter is refused: passing it over would remove more, or less, than was meant. */
function filtersOf(query: URLSearchParams, names: string[]): [string, string][] {
  const given = [...query.keys()];
  if (given.some((name, i) => given.indexOf(name) !== i || (name !== 'all' && !names.includes(name)))) {
    throw new Problem('bad_request', `this route takes ${names.join(', ')} and all, each once at most`);
  }
  const filters = [...query].filter(([name, value]) => name !== 'all' && value !== '');
  if (filters.length > 0 || (query.get('all') !== '' && isTrue(query, 'all'))) return filters;
  throw new Problem('bad_request', `say what to remove with ${names.join(' or ')}, or give all=true`);
}

async function remove({ coordinator }: Parts, matches: (slot: number) => boolean): Promise<number> {
  const { catalog } = coordinator.ledger;
  await coordinator.sweep();
  const listing = catalog.listing();
  const slots: number[] = [];
  await forEachYielding(listing.slots, (slot) => {
    if (catalog.isIn(listing, slot) && matches(slot)) slots.push(slot);
  });
  let total = 0;
  // Even with nothing to remove: an earlier removal of the same series may not be on disk.
  do {
    const part = slots.splice(-SLOTS_PER_COMMIT);
    const { removed } = await coordinator.submit({ type: 'remove', slots: part, lastId: listing.lastId });
    if (removed === undefined) throw new Problem('journal_unavailable', NOT_ON_DISK);
    total += removed;
  } while (slots.length > 0);
  return total;
}
