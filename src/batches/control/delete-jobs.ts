// Azure deletes 10 jobs a second, so a large batch outlasts any request. A deletion then goes on in turns, and its
// place is kept in the batch's tombstone, where the same request or else the sweeper finds it.

import pLimit from 'p-limit';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Site } from '../../core/base/site.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Head } from '../../core/state/head.ts';
import type { Services } from '../../engine/services.ts';
import type { Deleting, Tombstone } from '../../ledger/records.ts';
import { digest } from '../../support/digest.ts';

/** How long after a turn the sweeper leaves the next one to whoever asked. */
const GRACE_MS = 10 * SECOND;

interface Turn {
  request: Deleting['request'];
  /** All that the request selects, always in the same order. */
  jobs: string[];
  /** By job, for those that are not in the batch's own workspace. */
  sites: Record<string, Site>;
  until: number;
}

/** Gives how many of the jobs are done with. A job that Azure will not delete is thrown for once all have been tried. */
export async function deleteJobs(
  services: Services,
  head: Head,
  { request, jobs, sites, until }: Turn,
): Promise<number> {
  const { ledger, clock } = services;
  const opening = head.opening.number;
  const earlier = (await ledger.tombstones.read(head.id))?.deleting;
  const isSame = earlier?.opening === opening && digest(earlier.request) === digest(request);
  if (earlier?.opening === opening && !isSame && earlier.done < earlier.total) throw underWay(head, earlier);
  const place: Deleting = isSame
    ? earlier
    : { request, opening, total: jobs.length, done: 0, refused: 0, busyUntil: 0 };
  if (isSame && until < Infinity) await keep(services, head.id, { ...place, busyUntil: until + GRACE_MS });

  const workspace = await services.connect(head.workspace);
  const inTurn = pLimit(16);
  // They begin in order, so those that begin in time are the first ones.
  await inTurn
    .map(jobs.slice(place.done), async (job) => {
      if (clock.now() >= until) return;
      place.done++;
      const refusal = await workspace.at(own(sites, job)).jobs.delete(job);
      if (refusal) Object.assign(place, { refused: place.refused + 1, example: place.example ?? `${job}: ${refusal}` });
    })
    .finally(inTurn.clearQueue);

  if (place.done === jobs.length && place.refused > 0) {
    await forgetDeleting(services, head.id);
    throw new Problem('conflict', {
      code: 'job_not_deleted',
      message: `Azure would not delete ${place.refused} of the jobs, such as ${place.example}`,
      remedy: 'The record is kept. Try again once those jobs have ended.',
    });
  }
  // A finished deletion is kept too, so that a caller who asks again does not begin anew.
  if (isSame || place.done < jobs.length)
    await keep(services, head.id, { ...place, busyUntil: clock.now() + GRACE_MS });
  return place.done;
}

/** The deletion that the sweeper should go on with, if there is one. */
export function unattended({ deleting }: Tombstone, now: number): Deleting | undefined {
  const isOver = deleting?.request.keepRecord && deleting.done === deleting.total;
  return deleting && !isOver && deleting.busyUntil <= now ? deleting : undefined;
}

export const forgetDeleting = (services: Services, batch: string): Promise<void> => keep(services, batch, undefined);

async function keep({ ledger }: Services, batch: string, deleting: Deleting | undefined): Promise<void> {
  await ledger.tombstones.update(batch, (tombstone) => tombstone && { ...tombstone, deleting });
}

function underWay({ id }: Head, { done, total }: Deleting): Problem {
  return new Problem('conflict', {
    code: 'deletion_under_way',
    message: `Another selection of the jobs of ${id} is being deleted, with ${total - done} to go.`,
    remedy: 'Try again when that is done. Azure deletes about 10 jobs a second.',
  });
}
