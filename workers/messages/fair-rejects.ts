import { MAX_REJECTS, type Reason } from '../../protocol/model/refusal.js';
import type { TransportName } from '../../protocol/model/transports.js';

interface RejectPlace<Item> {
  /** Rises with each item that is added. */
  order: number;
  item: Item;
}

/** The items of one reason and source, oldest first. It is never empty. */
interface RejectGroup<Item> {
  readonly source: string;
  /** All the groups of its reason, by source. */
  readonly siblings: Map<string, RejectGroup<Item>>;
  readonly places: RejectPlace<Item>[];
}

/** Who a refused line is from. The port is left out, because one program may send from a new one each time. */
export function sourceOf(transport: TransportName, sender: string | null): string {
  return sender === null ? transport : `${transport} ${sender.slice(0, sender.lastIndexOf(':'))}`;
}

/**
 * The latest `MAX_REJECTS` refused lines, shared among reasons and sources. A new line takes the place of the oldest in the
 * largest group, so a noisy sender pushes out only its own lines. A worker and the main thread each keep such a list.
 */
export class FairRejects<Item> {
  /** How many items were ever added. */
  added = 0;
  private readonly byReason = new Map<Reason, Map<string, RejectGroup<Item>>>();
  private readonly groups = new Set<RejectGroup<Item>>();

  /** Returns the item that gave way, if one did. */
  add(reason: Reason, source: string, item: Item): Item | undefined {
    let siblings = this.byReason.get(reason);
    if (!siblings) this.byReason.set(reason, (siblings = new Map<string, RejectGroup<Item>>()));
    let group = siblings.get(source);
    if (!group) {
      siblings.set(source, (group = { source, siblings, places: [] }));
      this.groups.add(group);
    }
    group.places.push({ order: this.added++, item });
    if (this.added <= MAX_REJECTS) return undefined;

    // A group with more than its share needs no search, and in a flood nearly every line is of such a group.
    const hasMoreThanItsShare = (group.places.length - 1) * this.groups.size >= MAX_REJECTS;
    const giver = hasMoreThanItsShare ? group : this.largest(group);
    const oldest = giver.places.shift()!;
    if (giver.places.length === 0) {
      giver.siblings.delete(giver.source);
      this.groups.delete(giver);
    }
    return oldest.item;
  }

  /** Whether another line would make the list fairer, and not only newer. */
  lacks(reason: Reason, source: string): boolean {
    const siblings = this.byReason.get(reason);
    if (!siblings?.size) return true;
    return ((siblings.get(source)?.places.length ?? 0) + 1) * this.groups.size <= MAX_REJECTS;
  }

  /** Oldest first. */
  list(): Item[] {
    const places = [...this.groups].flatMap((group) => group.places);
    return places.sort((a, b) => a.order - b.order).map(({ item }) => item);
  }

  /** Among equals it is one whose reason has the most sources, so that a rare reason outlasts a fleet with a common one. */
  private largest(largest: RejectGroup<Item>): RejectGroup<Item> {
    for (const group of this.groups) {
      const lead =
        group.places.length - largest.places.length ||
        group.siblings.size - largest.siblings.size ||
        largest.places[0].order - group.places[0].order;
      if (lead > 0) largest = group;
    }
    return largest;
  }
}
