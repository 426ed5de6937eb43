// How a page spends the slots that it was granted.
import { isOutOfAttempts } from '../attempts/retry-policy.ts';
import { takeCorrection } from '../state/corrections.ts';
import type { Grant, Head } from '../state/head.ts';
import { type Item, nextJobName } from '../state/item.ts';
import type { Page } from '../state/page.ts';
import { DEFAULT_TARGET, type Target } from '../state/target.ts';

/** As many attempts share a tag as one page of Azure's listings holds. */
const ATTEMPTS_PER_TAG = 50;

/** Which attempts may be recorded, where targets have limits. */
export interface Placement {
  /** By job name. */
  targets: Map<string, Target>;
  crowded?: Page['crowded'];
}

/** The items that will start when they have a slot and their pause is over. */
export function startable(page: Page): Item[] {
  return page.items.filter(
    (item) => item.state === 'waiting' && !item.undecided && (page.only?.includes(item.number) ?? true),
  );
}

export function readyItems(page: Page, now: number): Item[] {
  return startable(page).filter(({ readyAt = 0 }) => readyAt <= now);
}

/**
 * Records new attempts, no more than the page's grant allows. This is the only way that an
 * attempt comes to be, and each grant is spent once, so no number of drivers can exceed the batch's concurrency.
 */
export function spendGrant(page: Page, head: Head, grant: Grant, now: number, placement?: Placement): void {
  // A page ahead of `head` shows that this reading of the head is out of date.
  if (grant.number <= page.grant || page.orders > head.lastOrder) return;
  page.grant = grant.number;
  if (head.paused) return;

  for (const item of startable(page)) if (isOutOfAttempts(item, head.policy)) item.state = 'failed';
  page.crowded = placement?.crowded;
  const ready = readyItems(page, now).filter((item) => placement?.targets.has(nextJobName(head.id, item)) ?? true);
  let recorded = page.items.reduce((sum, item) => sum + item.attempts.length, 0);
  for (const item of ready.slice(0, grant.slots)) {
    const job = nextJobName(head.id, item);
    takeCorrection(item);
    item.state = 'active';
    delete item.readyAt;
    item.attempts.push({
      job,
      tag: `amlherd-${head.id}-${page.number}-${Math.floor(recorded++ / ATTEMPTS_PER_TAG)}`,
      revision: head.revision,
      overrides: item.overrides,
      target: placement?.targets.get(job) ?? DEFAULT_TARGET,
      recordedAt: now,
      resend: { failures: 0, at: now },
    });
  }
}
