/**
 * A trigger's firing. Any step may be the last, or be taken by two sweepers at once:
 *
 * 1. The waiting blobs that the trigger has not seen are written down as the slot's gathering, once and for all.
 * 2. The gathering's batch is started, under the slot's key.
 * 3. Its blobs are marked as seen, and the arrivals that they came from are removed.
 * 4. The slot is struck off. Only then can the next gathering close, so none ever takes a blob that is between 1 and 3.
 */
import pLimit from 'p-limit';
import { sum } from '../../core/base/objects.ts';
import { DAY } from '../../core/base/time.ts';
import { type Landed, latestOf, rowsOf } from '../../core/schedules/blobs.ts';
import { type Firing, firingKey } from '../../core/schedules/firings.ts';
import { close, type TriggerState } from '../../core/schedules/trigger.ts';
import type { Services } from '../../engine/services.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Gathering } from '../../ledger/records.ts';
import { digest } from '../../support/digest.ts';
import { fittingPattern, readArrivalName } from './arrivals.ts';
import { fire, type Source, startSlot } from './firing.ts';

const REMEMBER_MS = 7 * DAY;
/** A gathering is one record, and is held in memory. What is beyond this waits for the next. */
const MAX_BLOBS = 200_000;
const AT_ONCE = 32;

export async function fireTrigger(services: Services, name: string): Promise<void> {
  const { ledger, clock } = services;
  const source: Source<TriggerState> = {
    kind: 'trigger',
    table: ledger.triggers,
    planOf: ({ trigger }) => trigger,
    async admit(state, isBusy) {
      const [first] = await ledger.arrivals(name).list();
      return close(state, first === undefined ? undefined : readArrivalName(first).at, clock.now(), isBusy);
    },
    start: (state, slot) => startGathering(services, name, state, slot),
    keepsRefused: true,
  };
  await fire(services, source, name);
  for (const slot of await ledger.gatherings(name).list())
    if (!(await isPending(ledger, name, Number(slot)))) await ledger.gatherings(name).delete(slot);
}

const isPending = async (ledger: Ledger, name: string, slot: number): Promise<boolean> =>
  (await ledger.triggers.read(name))?.pending.includes(slot) ?? false;

async function startGathering(
  services: Services,
  name: string,
  state: TriggerState,
  slot: number,
): Promise<Firing | undefined> {
  const { ledger, clock } = services;
  const gatherings = ledger.gatherings(name);
  const gathering =
    (await gatherings.read(String(slot))) ?? (await gatherings.create(String(slot), await gather(services, name)));
  // A sweeper that is far behind may have written the gathering anew after its slot was done, with the next one's blobs.
  if (!(await isPending(ledger, name, slot))) return undefined;

  // A blob whose name has the gathering refused can be left out by a new pattern.
  const blobs = latestOf(fittingPattern(state, gathering.blobs));
  const key = firingKey('trigger', name, slot);
  const head = blobs[0] && (await startSlot(services, 'trigger', key, state.trigger.batch, { rows: rowsOf(blobs) }));
  const now = clock.now();
  await pLimit(AT_ONCE).map(byShard(gathering.blobs), ([shard, marks]) =>
    ledger.seen(name).update(shard, (seen = {}) => {
      const kept = Object.entries(seen).filter(([, at]) => now - at <= REMEMBER_MS);
      return Object.fromEntries([...kept, ...[...marks.keys()].map((mark) => [mark, now])]);
    }),
  );
  await pLimit(AT_ONCE).map(gathering.arrivals, (arrival) => ledger.arrivals(name).delete(arrival));
  return head && { slot, batch: head.id, blobs: blobs.length };
}

async function gather({ ledger, clock }: Services, name: string): Promise<Gathering> {
  let count = 0;
  const arrivals = (await ledger.arrivals(name).list()).filter((arrival) => {
    const isWithin = count < MAX_BLOBS;
    count += readArrivalName(arrival).count;
    return isWithin;
  });
  const arrived = await pLimit(AT_ONCE).map(arrivals, (arrival) => ledger.arrivals(name).read(arrival));
  const unseen = await pLimit(AT_ONCE).map(
    byShard(arrived.flatMap((each) => each?.blobs ?? [])),
    async ([shard, marks]) => {
      const seen = (await ledger.seen(name).read(shard)) ?? {};
      return [...marks].flatMap(([mark, blob]) => (clock.now() - (seen[mark] ?? -Infinity) <= REMEMBER_MS ? [] : blob));
    },
  );
  return { arrivals, blobs: unseen.flat() };
}

/** What a trigger has seen is spread over 256 records, so that a few blobs touch few, and none grows large. */
function byShard(blobs: Landed[]): Map<string, Map<string, Landed>> {
  const shards = new Map<string, Map<string, Landed>>();
  for (const blob of blobs) {
    const hash = digest(blob.address, blob.etag);
    const shard = hash.slice(0, 2);
    shards.set(shard, (shards.get(shard) ?? new Map()).set(hash.slice(2, 22), blob));
  }
  return shards;
}

export async function countWaiting(ledger: Ledger, name: string): Promise<number> {
  return sum(await ledger.arrivals(name).list(), (arrival) => readArrivalName(arrival).count);
}

export async function forgetBlobs(ledger: Ledger, name: string): Promise<void> {
  for (const table of [ledger.arrivals(name), ledger.gatherings(name), ledger.seen(name)])
    await pLimit(AT_ONCE).map(await table.list(), (record) => table.delete(record));
}
