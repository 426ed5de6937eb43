// From Event Grid's messages to the ledger. Each write adds a record of its own, so a burst meets no conflict, and a
// repeated event costs nothing until its gathering closes.
import ignore from 'ignore';
import { randomText } from '../../core/base/random.ts';
import { type Landed, type NewBlob, pathBelow } from '../../core/schedules/blobs.ts';
import type { TriggerState } from '../../core/schedules/trigger.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';

interface Group {
  blobs: NewBlob[];
  stored: Promise<void>;
  hasBegun: boolean;
}

const lastGroups = new WeakMap<Ledger, Group>();

/** Resolves once the blobs are stored. Those that come while a write is under way share the next. */
export function noteBlobs(services: Services, blobs: NewBlob[]): Promise<void> {
  const last = lastGroups.get(services.ledger);
  if (last && !last.hasBegun) {
    last.blobs.push(...blobs);
    return last.stored;
  }
  const begin = (): Promise<void> => {
    group.hasBegun = true;
    return store(services, group.blobs);
  };
  const group: Group = { blobs, hasBegun: false, stored: (last?.stored ?? Promise.resolve()).then(begin, begin) };
  lastGroups.set(services.ledger, group);
  return group.stored;
}

/** One trigger's trouble does not keep the blobs from the others. It is thrown at the end, and the events come again. */
async function store({ ledger, clock, random }: Services, blobs: NewBlob[]): Promise<void> {
  const results = await Promise.allSettled(
    (await ledger.triggers.list()).map(async (name) => {
      const state = await ledger.triggers.read(name);
      const landed = state ? matching(state, blobs) : [];
      if (landed.length === 0) return;
      const time = String(clock.now()).padStart(14, '0');
      await ledger.arrivals(name).create(`${time}-${landed.length}-${randomText(random, 12)}`, { blobs: landed });
    }),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

/** An arrival's name says when it came and how many blobs it has, so that a listing tells whether a gathering is due. */
export function readArrivalName(name: string): { at: number; count: number } {
  const [at = 0, count = 0] = name.split('-').map(Number);
  return { at, count };
}

function matching(state: TriggerState, blobs: NewBlob[]): Landed[] {
  const below = blobs.flatMap((blob) => {
    const path = pathBelow(state.trigger.prefix, blob);
    return path === undefined ? [] : { ...blob, path };
  });
  return fittingPattern(state, below);
}

export function fittingPattern({ trigger: { pattern } }: TriggerState, blobs: Landed[]): Landed[] {
  const patterns = pattern && ignore({ ignorecase: false, allowRelativePaths: true }).add(pattern);
  return patterns ? blobs.filter(({ path }) => path && patterns.ignores(path)) : blobs;
}
