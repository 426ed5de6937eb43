// The one way in. Queue messages, HTTP calls, schedules and the command line all start batches here.

import { Problem } from '../../core/base/problem.ts';
import { randomText } from '../../core/base/random.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import { type Batch, contentOf } from '../../core/batch/batch.ts';
import { ANONYMOUS } from '../../core/batch/owner.ts';
import { checkListed, withSettledSites } from '../../core/batch/targets.ts';
import { DRIVER_GRACE_MS } from '../../core/loop/control.ts';
import { headFieldsOf } from '../../core/loop/launching.ts';
import { FIRST_REVISION, type Head, untouchedHead } from '../../core/state/head.ts';
import { firstStages } from '../../core/state/stages.ts';
import { ensureDriven } from '../../engine/heads/driver.ts';
import { drawTurn, settleGroup } from '../../engine/heads/groups.ts';
import {
  claimOfKey,
  listBatchIds,
  mayBeNamed,
  newBatchId,
  noSuchBatch,
  unfinishedNamed,
} from '../../engine/heads/lookup.ts';
import { createHead } from '../../engine/heads/removal.ts';
import { checkChannels } from '../../engine/notices.ts';
import type { Services } from '../../engine/services.ts';
import { writeSpec } from '../../engine/specs/revisions.ts';
import { hasCostBudget, priceBatch } from '../../engine/targets/pricing.ts';
import { markerName } from '../../ledger/ledger.ts';
import { digest } from '../../support/digest.ts';

export interface StartRequest {
  /** With its local files already uploaded. */
  batch: Batch;
  /** The same key gives the same batch, for as long as that batch is stored. */
  key?: string | undefined;
  /** With no key: join the caller's unfinished batch of the same content, and refuse while one of this name has other content. */
  resume?: boolean | undefined;
  /** For a caller who knows better than the defaults where it runs, and what makes it the same batch. */
  workspace?: WorkspaceId | undefined;
  content?: string | undefined;
}

export interface Started {
  head: Head;
  isNew: boolean;
}

export async function startBatch(services: Services, request: StartRequest): Promise<Started> {
  const { key, resume, workspace = services.defaultWorkspace() } = request;
  const batch = withSettledSites(request.batch, workspace);
  const draft = draftHead(services, { ...request, batch }, workspace);
  checkListed(batch, workspace, services.workspaces);
  checkChannels(services, batch);
  services.vet?.(batch, draft.workspace);
  if (hasCostBudget(batch)) await checkPrices(services, batch, draft);
  const started =
    key === undefined && resume
      ? await resumeOrCreate(services, draft, batch)
      : await create(services, { ...draft, claim: key === undefined ? undefined : claimOfKey(key) }, batch);
  await settleGroup(services, started.head);
  await ensureDriven(services, started.head);
  return started;
}

/** Only the app knows its own prices. Whatever else is wrong, or cannot be found out now, is left for the batch to find. */
async function checkPrices(services: Services, batch: Batch, draft: Head): Promise<void> {
  const { OtherSites, surveyAll } = await import('../../azureml/sites/sites.ts');
  const found = await services
    .connect(draft.workspace)
    .then(async (home) => home.check().then(() => surveyAll(batch, home, new OtherSites(home, batch))))
    .catch(() => undefined);
  if (found) priceBatch(services, draft, batch, found);
}

/** Each step can be the last: until the claim is written the sweeper clears up, and from then on it carries on. */
async function create(services: Services, draft: Head, batch: Batch): Promise<Started> {
  const { ledger } = services;
  const { id, claim } = draft;
  let first = claim === undefined ? undefined : (await ledger.claims.read(claim))?.head;
  if (!first) {
    await ledger.markers.create(markerName(id, 1), { batch: id, opening: 1, claim, at: draft.createdAt });
    await writeSpec(ledger, id, draft.revision, batch);
    const head = { ...draft, group: batch.group === undefined ? undefined : await drawTurn(ledger, batch.group) };
    first = claim === undefined ? head : (await ledger.claims.create(claim, { head })).head;
    if (first.id !== id) {
      await ledger.clearContents(id);
      await ledger.markers.delete(markerName(id, 1));
    }
  }
  const head = await createHead(ledger, first);
  if (!head && first.id === id) throw noSuchBatch(id);
  // The key's batch has been deleted, so the key is free again.
  if (!head) return create(services, draft, batch);
  if (first.content !== draft.content) {
    throw new Problem('conflict', {
      code: 'key_in_use',
      message: `The key ${JSON.stringify(draft.key)} already stands for ${first.id}, which has other content.`,
      remedy: 'Use a new key for a new batch.',
    });
  }
  return { head, isNew: first.id === id };
}

async function resumeOrCreate(services: Services, draft: Head, batch: Batch): Promise<Started> {
  let previous = (await listBatchIds(services.ledger)).find((id) => mayBeNamed(id, draft.name));
  // In a group, a new batch takes the place of whatever it cannot join.
  const isDone = ({ end, halt }: Head): boolean => Boolean(end ?? (batch.group && halt));
  const unfinished = (await unfinishedNamed(services, draft.name)).filter(
    (head) => head.owner === draft.owner && head.group?.name === batch.group && !isDone(head),
  );
  const same = unfinished.find(({ content }) => content === draft.content);
  if (same) return { head: same, isNew: false };
  if (unfinished[0] && !batch.group) throw otherContent(unfinished[0]);

  // Two callers who race see the same previous batch, so they make the same claim and share the new one.
  for (;;) {
    const claim = digest('after', previous, draft.content, draft.owner);
    const started = await create(services, { ...draft, claim }, batch);
    if (started.isNew || !isDone(started.head)) return started;
    previous = started.head.id;
  }
}

function otherContent({ id, name }: Head): Problem {
  return new Problem('conflict', {
    code: 'other_content',
    message: `The batch ${id} is unfinished, and its settings, code or workspace differ from these.`,
    remedy: [
      'Choose one:',
      `  amlherd resume ${id}    go on with it as it was`,
      `  amlherd cancel ${id}    end it, then run this again`,
      `  add --set name=${name}-2 or --key KEY    run this beside it`,
    ].join('\n'),
  });
}

function draftHead({ clock, random, caller }: Services, request: StartRequest, workspace: WorkspaceId): Head {
  const { batch, key, content = digest(contentOf(batch), workspace) } = request;
  const now = clock.now();
  return {
    id: newBatchId(batch.name, now, random),
    name: batch.name,
    key,
    owner: caller ?? ANONYMOUS,
    content,
    workspace,
    token: randomText(random, 32),
    ...untouchedHead(now),
    ...headFieldsOf(batch),
    revision: FIRST_REVISION,
    stages: firstStages(batch),
    driver: { number: 1, dueAt: now + DRIVER_GRACE_MS, hasRun: false },
  };
}
