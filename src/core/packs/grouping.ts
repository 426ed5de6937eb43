// Which of a page's ready items share a job.

import type { Item } from '../state/item.ts';

/** Items travel in their job's variables, so a pack holds only so many characters of parameters. */
const MAX_PARAM_CHARACTERS = 64_000;

/** A preemption is seldom an item's doing, so it takes this many to suspect one. */
const SUSPECT_PREEMPTIONS = 3;

/** An item that was under way when its node died may have killed it. Alone, it harms no other, and the blame is sure. */
function mustRunAlone({ attempts, budgetFrom }: Item): boolean {
  const losses = attempts.slice(budgetFrom).filter(({ packed }) => packed?.wasCutOff);
  return losses.length >= SUSPECT_PREEMPTIONS || losses.some(({ end }) => end?.failure?.cause !== 'preempted');
}

/** Fills up to `packs` packs of up to `size` items, in order. Items share one only if they are of one kind. */
export class Grouping<T extends { item: Item }> {
  readonly packs: T[][] = [];
  readonly #open = new Map<string, { members: T[]; characters: number }>();
  readonly #most: { packs: number; size: number };

  constructor(packs: number, size: number) {
    this.#most = { packs, size };
  }

  get isFull(): boolean {
    return this.packs.length >= this.#most.packs && this.#open.size === 0;
  }

  /** An item that finds no room is left out. One of no kind runs alone. */
  add(member: T, kind: string | undefined): void {
    const key = kind === undefined || mustRunAlone(member.item) ? undefined : kind;
    const characters = JSON.stringify(member.item.params).length;
    let pack = key === undefined ? undefined : this.#open.get(key);
    if (!pack || pack.characters + characters > MAX_PARAM_CHARACTERS) {
      if (this.packs.length >= this.#most.packs) return;
      pack = { members: [], characters: 0 };
      this.packs.push(pack.members);
    }
    pack.members.push(member);
    pack.characters += characters;
    if (key === undefined) return;
    if (pack.members.length < this.#most.size) this.#open.set(key, pack);
    else this.#open.delete(key);
  }
}
