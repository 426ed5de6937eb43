// Commands are facts written to the head. Any driver acts on them: this process's, another's, or one not yet started.

import { Problem } from '../../core/base/problem.ts';
import { randomText } from '../../core/base/random.ts';
import type { Batch, Submission } from '../../core/batch/batch.ts';
import type { ItemName } from '../../core/batch/ids.ts';
import * as control from '../../core/loop/control.ts';
import type { Head } from '../../core/state/head.ts';
import { openRuns } from '../../core/state/stages.ts';
import { refuseIfAdopted } from '../../engine/heads/adopters.ts';
import { rouse } from '../../engine/heads/driver.ts';
import { regainTurn, settleGroup } from '../../engine/heads/groups.ts';
import { findHead, noSuchBatch } from '../../engine/heads/lookup.ts';
import { checkChannels } from '../../engine/notices.ts';
import { cancelUnrecorded, pagesWithJobs } from '../../engine/pages/unrecorded-jobs.ts';
import type { Services } from '../../engine/services.ts';
import { readWholeSpec } from '../../engine/specs/revisions.ts';
import { markerName } from '../../ledger/ledger.ts';
import { readSent } from '../../spec/read-sent.ts';
import { digest } from '../../support/digest.ts';
import { toCorrection } from '../intake/templates.ts';
import { prepareFix } from './fixes.ts';

export interface CancelRequest {
  /** Absent for the whole batch. */
  items?: ItemName[] | undefined;
  /** Names the request, where it may be delivered twice. */
  request?: string | undefined;
}

export interface RetryRequest extends CancelRequest {
  /** Corrected code, settings or values, with local files already uploaded. It must have as many items. */
  batch?: Submission | undefined;
  /** With no `batch`: corrections to the stored one, as `--set` takes them. */
  set?: Record<string, string> | undefined;
  /** As for a new batch. */
  content?: string | undefined;
  /** The overview's `lastOrder` when the retry was decided on. It is refused if the batch has had an order since. */
  lastOrder?: number | undefined;
}

export async function command(
  services: Services,
  reference: string,
  change: (head: Head) => unknown | Promise<unknown>,
): Promise<Head> {
  const { id } = await findHead(services.ledger, reference, services.caller);
  const head = await services.ledger.heads.update(id, async (head) => {
    if (!head || head.deleted) throw noSuchBatch(id);
    await change(head);
    head.commands++;
    return head;
  });
  await rouse(services, head);
  return head;
}

/**
 * Gives an order unless this request already has. The head names the latest request, and the ones before are given
 * records before it forgets them, so there is no moment at which neither knows.
 */
async function orderOnce({ ledger }: Services, head: Head, request: string, order: () => unknown): Promise<boolean> {
  const done = ledger.requests(head.id);
  if (head.requests.includes(request) || (await done.read(digest(request)))) return false;
  const before = head.lastOrder;
  await order();
  if (head.lastOrder === before) return false;
  for (const earlier of head.requests) await done.create(digest(earlier), {});
  head.requests = [request];
  return true;
}

export async function cancelBatch(
  services: Services,
  reference: string,
  { items, request }: CancelRequest,
): Promise<Head> {
  const name = request ?? randomText(services.random, 12);
  const found = await findHead(services.ledger, reference, services.caller);
  try {
    return await command(services, found.id, (head) =>
      orderOnce(services, head, name, () => control.cancel(head, items)),
    );
  } catch (error) {
    if (!(error instanceof Problem) || error.code !== 'ledger_unwritable' || found.end) throw error;
    const named = items && control.itemsByHead(found, items);
    const live: string[] = [];
    for (const each of [found, ...openRuns(found)]) {
      const numbers = named && new Set(named.get(each));
      live.push(...(await cancelUnrecorded(services, each, pagesWithJobs(each), (item) => numbers?.has(item) ?? true)));
    }
    throw new Problem(error.kind, {
      code: error.code,
      place: error.place,
      message: `${error.message} The ${live.length} live jobs were sent a cancel all the same, but ${found.id} does not know of it.`,
      remedy: `${error.remedy} Then cancel it again, or its waiting items will start.`,
    });
  }
}

export async function retryBatch(services: Services, reference: string, request: RetryRequest): Promise<Head> {
  const { ledger, clock, random } = services;
  const name = request.request ?? randomText(random, 12);
  const found = await findHead(ledger, reference, services.caller);
  if (found.end) await refuseIfAdopted(ledger, found);
  const corrected = request.batch
    ? await toCorrection(ledger, found, request.batch)
    : request.set && (await correct(services, found, request.set));
  if (corrected) checkChannels(services, corrected);
  const fixFor = corrected && (await prepareFix(services, found, corrected, request.content));
  const retried = await command(services, found.id, async (head) => {
    const before = head.opening.number;
    const isOrdered = await orderOnce(services, head, name, async () => {
      control.checkNoOrderSince(head, request.lastOrder);
      control.retry(head, request.items, clock.now(), await fixFor?.(head));
    });
    if (isOrdered) await regainTurn(ledger, head);
    const opening = head.opening.number;
    // The marker goes first, so that no batch is ever open without the sweeper knowing.
    if (opening > before) {
      await ledger.markers.update(markerName(head.id, opening), () => ({ batch: head.id, opening, at: clock.now() }));
    }
  });
  await settleGroup(services, retried);
  return retried;
}

/** The policy is the head's, so that what `update` changed in flight is kept. */
async function correct({ ledger }: Services, head: Head, set: Record<string, string>): Promise<Batch> {
  const stored = { ...(await readWholeSpec(ledger, head.id, head.revision)), ...head.policy };
  return (await readSent('withSet', stored, set)).batch;
}
