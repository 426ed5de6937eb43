// When a pack is looked at. A visit rewrites its page, so a batch with hundreds of open pages visits each of them only
// now and then, and more often as its pack nears its end.

import { SECOND } from '../base/time.ts';
import type { Head } from '../state/head.ts';
import type { Attempt } from '../state/item.ts';
import type { Page } from '../state/page.ts';
import { membersByPack } from '../state/page-jobs.ts';
import { sumTallies } from '../state/totals.ts';
import { paceOf } from './sizing.ts';

/** Up to this many open pages, every poll visits them all. Each further one lengthens the longest pause. */
const PAGES = { few: 32, pauseMs: SECOND / 2 };

/** A pack is visited again after this share of the time that its items are expected to take. */
const EARLY = 0.8;

export function planLooks(page: Page, head: Head, now: number): void {
  const longestMs = PAGES.pauseMs * (sumTallies(head, ({ live }) => live && 1) - PAGES.few);
  const pace = longestMs > 0 ? paceOf(head) : undefined;
  const members = membersByPack(page);
  for (const pack of page.packs ?? []) {
    const [{ job, end, cancel, missing, recordedAt }] = pack.attempts;
    let pauseMs = 0;
    if (pace?.items && !end && !cancel && !missing) {
      const startsAt = recordedAt + (pack.pace ?? pace).startMs;
      // The items under way may be about to end.
      const waves = (members.get(job)?.length ?? 0) / pace.lanes - 1;
      const workMs = Math.min((EARLY * waves * pace.ms) / pace.items, startsAt + pack.rules.beginWithinMs - now);
      pauseMs = Math.min(longestMs, Math.max(0, startsAt - now) + Math.max(0, workMs));
    }
    pack.lookAt = pauseMs > 0 ? now + Math.round(pauseMs) : undefined;
  }
}

/** Whether a pack's journal can have anything in it, going by its job as it was stored and by its newest status. */
export const mayHaveRun = ({ startedAt }: Attempt, status: string | undefined): boolean =>
  status !== undefined &&
  (startedAt !== undefined || !/^(NotStarted|Starting|Provisioning|Preparing|Queued)$/.test(status));
