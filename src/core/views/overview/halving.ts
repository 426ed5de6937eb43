// The trials of a halving search, seen as rungs and as the configurations that climb them.
import { own } from '../../base/objects.ts';
import type { Contest } from '../../state/steering.ts';
import { type Entry, without } from './entries.ts';

export class Ladder {
  readonly #resource: string;
  readonly #ignored: string[];
  /** By job and then by the resource's amount, each rung's trials, best first. */
  readonly #rungs = new Map<number, Map<number, Entry[]>>();
  readonly #climbs = new Map<string, Entry[]>();

  constructor(entries: Entry[], resource: string, { metric }: Contest) {
    this.#resource = resource;
    this.#ignored = [resource, ...(metric.mean_over ?? [])];
    for (const entry of entries.filter(({ items }) => !items[0].undecided)) {
      const rungs = this.#rungs.get(entry.items[0].template) ?? new Map<number, Entry[]>();
      this.#rungs.set(entry.items[0].template, rungs);
      append(rungs, this.amountOf(entry), entry);
      append(this.#climbs, this.#keyOf(entry), entry);
    }
  }

  /** Each configuration's trials, from its lowest rung up. */
  get climbs(): Entry[][] {
    return [...this.#climbs.values()].map((climb) => climb.toSorted((a, b) => this.amountOf(a) - this.amountOf(b)));
  }

  amountOf({ items }: Entry): number {
    return Number(own(items[0].params, this.#resource));
  }

  /** Why a trial went no further, once the next rung has been chosen. */
  whyDropped(entry: Entry): string | undefined {
    const [{ template, undecided, state }] = entry.items;
    if (undecided) return state === 'stopped' ? 'Never ran: too few trials of the rung below had a result.' : undefined;
    const [amount, rungs] = [this.amountOf(entry), this.#rungs.get(template) ?? new Map<number, Entry[]>()];
    const next = Math.min(...[...rungs.keys()].filter((each) => each > amount));
    const [here = [], above] = [rungs.get(amount), rungs.get(next)];
    if (!above || this.#climbs.get(this.#keyOf(entry))?.some((each) => this.amountOf(each) === next)) return undefined;
    const standing = entry.rank ? `placed ${here.indexOf(entry) + 1} of ${here.length}` : 'had no result';
    return `Dropped: it ${standing} at ${this.#resource}=${amount}, and ${above.length} went on.`;
  }

  #keyOf({ items: [{ template, params }] }: Entry): string {
    return JSON.stringify([template, Object.entries(without(params, this.#ignored)).sort()]);
  }
}

function append<Key>(lists: Map<Key, Entry[]>, key: Key, entry: Entry): void {
  if (!lists.get(key)?.push(entry)) lists.set(key, [entry]);
}
