// When nothing else is waiting, a job that is queued behind a full cluster moves to an idle target. It is canceled, and its
// item starts again only once Azure has confirmed that.

import { own, sum } from '../base/objects.ts';
import { MINUTE } from '../base/time.ts';
import { targetName } from '../batch/targets.ts';
import type { Head } from '../state/head.ts';
import { type Live, liveAttempts } from '../state/item.ts';
import type { Page } from '../state/page.ts';
import type { Signs } from '../state/target.ts';
import { choiceOf, signsOf, silenceOf } from '../state/targets.ts';
import { countItemStates } from '../state/totals.ts';

/** A cluster takes some minutes to grow, and the idle one may have to as well. */
const PATIENCE_MS = 10 * MINUTE;

/** An item moves once at most, so that it cannot lose its place in every queue. */
export const isMovable = ({ item, attempt }: Live): boolean =>
  attempt.status === 'Queued' &&
  !(attempt.startedAt || attempt.cancel || attempt.packed || attempt.sites || item.overrides?.compute) &&
  !item.attempts.some(({ cancel }) => cancel?.why === 'move');

export function planMoves(head: Head, now: number): Head['moves'] {
  const choice = choiceOf(head);
  if (!choice || head.paused || head.halt || head.room === 0 || countItemStates(head).waiting > 0) return undefined;
  const total = (target: string, figure: (signs: Signs) => number): number => sum(signsOf(head, target), figure);
  const free = (head.policy.targets ?? [])
    .map((target) => ({ name: targetName(target), slots: target.slots }))
    .filter(({ name }) => choice.well.includes(name) && total(name, ({ unbegun }) => unbegun) === 0)
    .map(({ name, slots }) => ({ name, slots: slots - total(name, ({ live }) => live) }))
    .filter(({ slots }) => slots > 0);
  const count = sum(free, ({ slots }) => slots) - sum(choice.all, (name) => total(name, ({ moving }) => moving));
  const [page] =
    Object.entries(head.tallies).find(([, { signs }]) =>
      choice.all.some((name) => !silenceOf(head, name) && (own(signs, name)?.queuedSince ?? now) + PATIENCE_MS <= now),
    ) ?? [];
  return count > 0 && page !== undefined ? { page: Number(page), count, to: free.map(({ name }) => name) } : undefined;
}

/** The jobs that were queued last have the longest to wait. */
export function jobsToMove(page: Page, head: Head, now: number): Live[] {
  const { moves } = head;
  if (moves?.page !== page.number) return [];
  const queued = liveAttempts(page.items).filter(
    (live) =>
      isMovable(live) && !silenceOf(head, live.attempt.target) && (live.attempt.statusAt ?? now) + PATIENCE_MS <= now,
  );
  return queued.slice(-moves.count);
}
