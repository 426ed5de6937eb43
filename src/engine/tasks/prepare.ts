// Settles what a revision's names stand for, once, so that every attempt at it runs the same thing. Afterwards it comes
// again only for a workspace that does not answer.

import { checkStorageFor } from '../../azureml/checks/access.ts';
import { findJobs, literalInputs } from '../../azureml/jobs/adoption.ts';
import { batchOf, type Found, factsOf } from '../../azureml/jobs/jobs.ts';
import { OtherSites, surveyAll } from '../../azureml/sites/sites.ts';
import { listFiles } from '../../azureml/storage/list-files.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { noteKnocks } from '../../core/admission/silence.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { countItems, isUnlisted, unlisted, unreadRows } from '../../core/batch/layout.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { checkListed } from '../../core/batch/targets.ts';
import { halt } from '../../core/loop/control.ts';
import { takeInPages } from '../../core/loop/news.ts';
import type { Head } from '../../core/state/head.ts';
import { parsePackName } from '../../core/state/page-jobs.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { AdoptedJob, ResolvedSource } from '../../ledger/records.ts';
import { batchMistakes } from '../../spec/batch/batch-checks.ts';
import { problemAt, type Warn } from '../../spec/document/places.ts';
import { warnOfDoubt } from '../../spec/rows/read-rows.ts';
import { chooseFiles } from '../../spec/space/file-filter.ts';
import { joinAdopters, refuseJobsInUse } from '../heads/adopters.ts';
import { unfinishedNamed } from '../heads/lookup.ts';
import { inheritTrials } from '../reuse/earlier-trials.ts';
import { reuseJobs } from '../reuse/reuse.ts';
import type { Services } from '../services.ts';
import { readWholeSpec, withResolved, writeResolved } from '../specs/revisions.ts';
import { fetchRows, writeChunks } from '../specs/rows.ts';
import { priceBatch } from '../targets/pricing.ts';
import { healthFrom, knockAtSilent, knocksFrom, resolveEverywhere } from '../targets/sites.ts';
import type { Report } from './task.ts';

/** Someone waits for a check. What a longer listing would show is left for `prepare` to find. */
const MAX_LISTED_IN_CHECK = 2000;

export async function prepare(services: Services, head: Head): Promise<Report> {
  if (head.prepared) return { knocks: await knockAtSilent(services, head) };
  const { ledger } = services;
  const settle = (change: (latest: Head) => void): Promise<unknown> =>
    ledger.heads.update(head.id, (latest) => {
      if (latest && !latest.prepared && !latest.end && latest.revision === head.revision) change(latest);
      return latest;
    });

  const sent = await readWholeSpec(ledger, head.id, head.revision);
  const workspace = await services.connect(head.workspace);
  try {
    const isComplete = !sent.adopt && !isUnlisted(sent);
    const warnings: string[] = [];
    const resolved = isComplete
      ? undefined
      : await writeResolved(
          ledger,
          head.id,
          await list(services, workspace, head.id, sent, (line) => warnings.push(line)),
        );
    if (resolved?.jobs) await joinAdopters(ledger, head, resolved.jobs, services.clock.now());
    if (warnings.length > 0) await settle((latest) => Object.assign(latest, { warnings }));
    const spec = resolved ? withResolved(sent, resolved) : sent;
    checkListed(spec, head.workspace, services.workspaces);
    const others = new OtherSites(workspace, spec);
    const found = await surveyAll(spec, workspace, others);
    const pricing = priceBatch(services, head, spec, found);
    const health = found.lacking.size > 0 ? healthFrom(found, head.roundAt) : undefined;
    await checkStorageFor(spec, workspace.connection);
    await others.checkStorage();
    await (await resolveEverywhere(spec, workspace, others)).store(ledger, head.id, head.revision);
    // Each stage warns for itself, as it starts.
    if (others.warnings.size > 0 && !spec.stages)
      await settle((latest) => Object.assign(latest, { warnings: [...warnings, ...others.warnings] }));
    await writeChunks(workspace.connection, head.id, spec);
    const total = resolved?.jobs?.length ?? countItems(spec);
    await inheritTrials(services, { ...head, total }, spec);
    const { pages, notReused } = await reuseJobs(services, { ...head, total }, spec);
    await settle((latest) => {
      takeInPages(Object.assign(latest, { prepared: true, total, notReused, pricing, health }), pages);
      if (!spec.stages) noteKnocks(latest, knocksFrom(others), services.clock.now());
    });
  } catch (error) {
    if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
    await settle((latest) => halt(latest, { reason: `${error.message} ${error.remedy}`, verdict: 'failed' }));
  }
  return {};
}

async function list(
  { ledger, log }: Services,
  workspace: Workspace,
  id: string,
  spec: Batch,
  warn: Warn,
): Promise<ResolvedSource> {
  const files: ResolvedSource['files'] = {};
  for (const [name, folder] of unlisted(spec)) {
    files[name] = await chooseFiles(folder, listFiles(workspace.connection, folder.files), `matrix.${name}`);
  }
  const rows = await fetchRows(workspace.connection, spec, (doubt) => {
    const message = `A guess was made about the ${doubt.about}, on line ${doubt.line}.`;
    log?.({ event: 'rows.doubted', batch: id, message });
    warnOfDoubt(unreadRows(spec)?.file ?? '', warn)(doubt);
  });
  // These values are new to the checks that the batch has passed.
  const [mistake] = batchMistakes(withResolved(spec, { files, rows }));
  if (mistake) throw problemAt(spec, mistake);
  return { files, rows, jobs: spec.adopt && (await adopt(ledger, await findJobs(workspace, spec.adopt), id)) };
}

/** The jobs that an adoption takes over. Those of another unfinished batch are refused: both would resubmit them. */
async function adopt(ledger: Ledger, found: Found[], adopter?: string): Promise<AdoptedJob[]> {
  const pack = found.find((job) => batchOf(job) && parsePackName(job.name));
  if (pack) {
    const message = `${pack.name} is a pack, whose status says nothing of its items. It cannot be adopted.`;
    throw new Problem('invalid', {
      code: 'adopts_pack',
      message,
      remedy: `Retry its batch, ${batchOf(pack)}, or name the other jobs.`,
    });
  }
  await refuseJobsInUse(ledger, new Map(found.map((job) => [job.name, batchOf(job)])), adopter);
  return found.map((job) => ({ job: job.name, status: factsOf(job).status, params: literalInputs(job.definition) }));
}

/** Throws what `adopt` would, before a batch is stored. One that may only be resuming would be refused its own jobs. */
export async function checkAdoption(services: Services, workspace: Workspace, batch: Batch): Promise<void> {
  const adoptions = partsOf(batch).flatMap(({ adopt }) => adopt ?? []);
  if (adoptions.length === 0 || (await unfinishedNamed(services, batch.name)).length > 0) return;
  for (const each of adoptions) await adopt(services.ledger, await findJobs(workspace, each, MAX_LISTED_IN_CHECK));
}
