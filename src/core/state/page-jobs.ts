// The jobs of a page, of which each is an item's own or a pack.

import { type Attempt, type Live, liveAttempt, liveAttempts } from './item.ts';
import { PAGE_SIZE, type Page, pageOf } from './page.ts';

/** A pack's job is named by the first item of its page, which is all that `parseJobName` needs, and by its number there. */
export const packName = (id: string, page: number, number: number): string => `${id}-pack${page * PAGE_SIZE}-${number}`;

export function parsePackName(name: string): { batch: string; page: number; number: number } | undefined {
  const [, batch, first, number] = /^([a-z\d_-]+)-pack(\d+)-(\d+)$/.exec(name) ?? [];
  return batch ? { batch, page: pageOf(Number(first)), number: Number(number) } : undefined;
}

/** The attempts that have yet to end or be withdrawn, by the name of the pack that they are in. */
export function membersByPack({ items }: Pick<Page, 'items'>): Map<string, Live[]> {
  const members = new Map<string, Live[]>();
  for (const live of liveAttempts(items)) {
    const { job, packed } = live.attempt;
    if (packed) members.get(job)?.push(live) ?? members.set(job, [live]);
  }
  return members;
}

type JobHolder = Pick<Page, 'items' | 'packs'>;

/** One attempt for each of a page's jobs: an item's own, or a pack's. */
export const jobsOn = ({ items, packs = [] }: JobHolder): Attempt[] =>
  [...items, ...packs].flatMap(({ attempts }) => attempts.filter(({ packed }) => !packed));

/** A page's jobs that have not ended, each with the item or the pack that it is of. */
export const liveJobs = ({ items, packs = [] }: JobHolder): Live[] =>
  liveAttempts([...items, ...packs]).filter(({ attempt }) => !attempt.packed);

/** Only a whole job can be canceled. With `isForAll`, a pack that has no member left is canceled too. */
export function forwardCancels(page: Page, isForAll: boolean): void {
  const members = membersByPack(page);
  for (const pack of page.packs ?? []) {
    const job = liveAttempt(pack);
    if (!job || !(isForAll || members.get(job.job)?.some(({ attempt }) => attempt.cancel))) continue;
    job.cancel = { why: 'order', sends: 0, ...job.cancel, nextAt: 0 };
    if (job.resend) job.resend.at = 0;
  }
}
