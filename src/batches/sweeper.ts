// The timer's round of schedules, triggers and repairs. Its cost follows the unfinished batches, not all that were ever stored.
import pLimit from 'p-limit';
import { DAY, MINUTE } from '../core/base/time.ts';
import { type WorkspaceId, workspacePath } from '../core/base/workspace-id.ts';
import { ensureDriven, needsDriver } from '../engine/heads/driver.ts';
import { settleGroup } from '../engine/heads/groups.ts';
import { createHead } from '../engine/heads/removal.ts';
import { tendNotices } from '../engine/notices.ts';
import type { Services } from '../engine/services.ts';
import { keepLimits } from '../engine/tasks/aggregate.ts';
import { batchOfMarker, markerName } from '../ledger/ledger.ts';
import type { Marker, Tombstone } from '../ledger/records.ts';
import { skipUnreadable } from '../ledger/unreadable.ts';
import { fireTrigger } from './catalog/gatherings.ts';
import { fireSchedule } from './catalog/schedules.ts';
import { resumeDeletion } from './control/delete.ts';
import { expireBatches } from './control/retention.ts';
import { tendTombstone } from './control/tombstones.ts';

/** An intake or a retry that has not written its head by then has died. */
const ABANDONED_AFTER_MS = 30 * MINUTE;
const KEEP_HISTORIES_MS = 7 * DAY;

/**
 * For a sweep that a command makes in passing. It contacts only the workspace that the command is using, and starts
 * nothing that nobody would then drive: no schedule fires, and no batch is opened.
 */
export interface Scope {
  inUse: WorkspaceId;
  /** Whether no job can land in this workspace any more, so that it need not be asked. */
  isClosed(workspace: WorkspaceId): boolean;
}

/** One batch's trouble does not keep the others waiting. It is thrown at the end. */
export async function runSweeper(services: Services, scope?: Scope): Promise<void> {
  const { ledger, clock, orchestrations } = services;
  const chores: (() => Promise<unknown>)[] = [
    // A command sends notices by itself, since it waits for this sweep and must not wait for a webhook.
    ...(scope ? [] : [() => tendNotices(services)]),
    ...(scope ? [] : await ledger.schedules.list()).map((name) => () => fireSchedule(services, name)),
    ...(scope ? [] : await ledger.triggers.list()).map((name) => () => fireTrigger(services, name)),
    ...(scope ? [] : await ledger.markers.list()).map((name) => async () => {
      // A marker's name says all that is needed to keep its batch driven.
      const marker = await ledger.markers.read(name).catch((error) => skipUnreadable(error) ?? markerNamed(name));
      if (!marker || (await tendBatch(services, marker))) return;
      // A retry may have written it again since.
      await ledger.markers.deleteIf(name, (latest) => !latest || latest.at === marker.at);
    }),
    ...(await ledger.tombstones.list()).map((batch) => async () => {
      const stored = await ledger.tombstones.read(batch);
      const tombstone = stored && scope ? withinScope(stored, scope) : stored;
      if (!stored) await ledger.tombstones.deleteIf(batch, (latest) => !latest);
      if (stored && !scope) await resumeDeletion(services, batch, stored);
      if (tombstone) await tendTombstone(services, batch, tombstone);
    }),
    ...(scope ? [] : [() => expireBatches(services)]),
    async () => orchestrations?.purge(clock.now() - KEEP_HISTORIES_MS),
  ];
  const inTurn = pLimit(8);
  const results = await Promise.allSettled(chores.map((chore) => inTurn(chore)));
  const errors = results.flatMap((result) => (result.status === 'rejected' ? [result.reason] : []));
  if (errors.length > 0) throw new AggregateError(errors, `The sweep met trouble: ${errors[0]}`);
}

const markerNamed = (name: string): Marker => ({
  batch: batchOfMarker(name),
  opening: Number(name.split('_').at(-1)),
  at: 0,
});

function withinScope(tombstone: Tombstone, { inUse, isClosed }: Scope): Tombstone | undefined {
  const { workspace, jobs } = tombstone;
  if (jobs.length === 0 || isClosed(workspace)) return { ...tombstone, jobs: [] };
  return workspacePath(workspace) === workspacePath(inUse) ? tombstone : undefined;
}

/** Gives whether the marker is still needed. */
async function tendBatch(services: Services, marker: Marker): Promise<boolean> {
  const { batch, opening, claim, at, overdueAt } = marker;
  const { ledger, clock } = services;
  let head = await ledger.heads.read(batch);
  const claimed = !head && claim ? (await ledger.claims.read(claim))?.head : undefined;
  if (claimed?.id === batch) head = await createHead(ledger, claimed);

  if (head && head.opening.number >= opening) {
    if (head.opening.number > opening || !needsDriver(head)) return false;
    await settleGroup(services, head);
    await ensureDriven(services, head).catch(async (error) => {
      // No driver can be appointed on a full disk, and the batch's limits must hold without one.
      await keepLimits(services, batch);
      throw error;
    });
    return true;
  }
  if (clock.now() - at < ABANDONED_AFTER_MS) return true;
  if (head) return false;
  // A clock that has just been set forward makes a start that is under way look old, so a later sweep must find it so too.
  if (overdueAt === undefined && at > 0) {
    await ledger.markers.update(
      markerName(batch, opening),
      (latest) => latest && { ...latest, overdueAt: clock.now() },
    );
    return true;
  }
  if (Math.abs(clock.now() - (overdueAt ?? 0)) < MINUTE) return true;
  await ledger.clearContents(batch);
  return false;
}
