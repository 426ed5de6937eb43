// An item as users and programs are shown it.

import { headline, mask } from '../attempts/causes/headline.ts';
import { mapValues } from '../base/objects.ts';
import { siteOf, withoutSite, workspaceAt } from '../base/site.ts';
import { iso, isoIfSet } from '../base/time.ts';
import type { Cause } from '../batch/batch.ts';
import { shownNumber } from '../batch/ids.ts';
import { packedArtifacts } from '../packs/protocol.ts';
import type { Head } from '../state/head.ts';
import { type Attempt, type Failure, type Item, lastFailure } from '../state/item.ts';
import type { Reading } from '../state/measures.ts';
import type { Leader } from '../state/steering.ts';
import { computeOf } from '../state/target.ts';
import { isSpread } from '../state/targets.ts';
import { costOf } from '../state/use.ts';
import { tidyMoney } from './money.ts';
import type { AttemptView, FailureGroup, ItemView } from './types.ts';

export function viewItem(item: Item, head: Head): ItemView {
  const { id, stage, jobLabels } = head;
  const { number, params, state, attempts, readyAt, reading } = item;
  return {
    ...(stage && { stage: stage.name }),
    item: shownNumber(id, number),
    jobLabel: jobLabels?.[item.template],
    params,
    state,
    ...viewReading(reading),
    outputs: (state === 'succeeded' && attempts.at(-1)?.end?.outputs) || {},
    attempts: attempts.map((each) => viewAttempt(head, each, each.end ? each.end.failure : lastFailure(item))),
    readyAt: state === 'waiting' ? isoIfSet(readyAt) : undefined,
  };
}

export const viewLeader = ({ item, group }: Leader, head: Head): ItemView => ({ ...viewItem(item, head), group });

function viewReading(reading: Reading | undefined): Pick<ItemView, 'metric' | 'also' | 'noMetric'> {
  const shown = (value: unknown): number | null => (typeof value === 'number' ? value : null);
  const reasons = [reading?.value, ...Object.values(reading?.also ?? {})].filter((value) => typeof value === 'string');
  const also = reading?.also && mapValues(reading.also, shown);
  return { metric: shown(reading?.value), also, noMetric: reasons.join(' ').trim() || undefined };
}

function viewAttempt(head: Head, attempt: Attempt, failure: Failure | undefined): AttemptView {
  const { job, status, end, stuck, revision, reusedFrom, params, overrides, recordedAt, startedAt } = attempt;
  const { cause, message, reason, exitCode, log } = failure ?? {};
  const site = siteOf(attempt.target);
  return {
    job: status ? job : null,
    status: status ?? null,
    cause,
    message,
    reason,
    exitCode,
    log,
    decision: end?.decision,
    stuck,
    revision,
    reusedFrom,
    packed: viewPacked(attempt),
    params,
    overrides,
    compute: computeOf(withoutSite(attempt.target)),
    workspace: site || isSpread(head) ? workspaceAt(site, head.workspace).name : undefined,
    site: site || undefined,
    price: attempt.price,
    cost: tidyMoney(costOf(attempt, attempt.fetchedAt ?? attempt.startedAt ?? 0)),
    submittedAt: iso(recordedAt),
    startedAt: isoIfSet(startedAt),
    endedAt: isoIfSet(end?.at),
  };
}

function viewPacked(attempt: Attempt): AttemptView['packed'] {
  const artifacts = packedArtifacts(attempt);
  const { packed, end } = attempt;
  return artifacts ? { files: { ...(end?.outputs ?? packed?.outputs), artifacts }, run: packed?.run } : undefined;
}

/** How an item's last attempt failed, unless it was told to stop. Failures of one `kind` differ only in numbers and paths. */
export function failureOf(item: Item): { cause: Cause; message: string; kind: string } | undefined {
  const failure = lastFailure(item);
  if (!failure || item.state === 'stopped' || item.attempts.at(-1)?.cancel?.why.match(/order|move/)) return undefined;
  const message = headline(failure);
  return { cause: failure.cause, message, kind: `${failure.cause} ${mask(message)}` };
}

/** Adds an item to its group, if its last attempt failed. */
export function groupFailure(groups: Map<string, FailureGroup>, item: Item): void {
  const failure = failureOf(item);
  if (!failure) return;
  const { cause, message, kind } = failure;
  const group = groups.get(kind) ?? { cause, message, count: 0, items: [] };
  if (group.message !== message) group.message = kind.slice(cause.length + 1);
  if (group.count++ < 10) group.items.push(item.number);
  groups.set(kind, group);
}
