// Settles what a revision's names stand for, once, so that every attempt at it runs the same thing.

import { findJobs, literalInputs } from '../azureml/adoption.ts';
import { factsOf, ownerOf } from '../azureml/jobs.ts';
import { listFiles } from '../azureml/list-files.ts';
import { preflight } from '../azureml/preflight.ts';
import { resolveReferences } from '../azureml/references.ts';
import type { Workspace } from '../azureml/workspace.ts';
import type { Adoption, Batch } from '../core/batch.ts';
import { halt } from '../core/control.ts';
import type { Head } from '../core/head.ts';
import { Problem } from '../core/problem.ts';
import { takeInPages } from '../core/round.ts';
import { countItems, isUnlisted, unlisted } from '../core/source.ts';
import type { AdoptedJob, Ledger, Listing } from '../ledger/ledger.ts';
import { batchMistakes } from '../spec/batch-checks.ts';
import { chooseFiles } from '../spec/file-filter.ts';
import { problemAt } from '../spec/places.ts';
import { readSpec, withListing } from './pages.ts';
import { reuseJobs } from './reuse.ts';
import { fetchRows, writeChunks } from './rows.ts';
import type { Services } from './services.ts';
import type { Report } from './task.ts';

export async function prepare(services: Services, head: Head): Promise<Report> {
  const { ledger } = services;
  const settle = (change: (latest: Head) => void): Promise<unknown> =>
    ledger.heads.update(head.id, (latest) => {
      if (latest && !latest.prepared && !latest.end && latest.revision === head.revision) change(latest);
      return latest;
    });

  const sent = await readSpec(ledger, head.id, head.revision);
  const workspace = await services.connect(head.workspace);
  try {
    const isComplete = !sent.adopt && !isUnlisted(sent);
    const listing = isComplete ? undefined : await ledger.listings.create(head.id, await list(ledger, workspace, sent));
    const spec = listing ? withListing(sent, listing) : sent;
    await preflight(spec, workspace.connection);
    await ledger.references(head.id).create(head.revision, await resolveReferences(spec, workspace.connection));
    await writeChunks(workspace.connection, head.id, spec);
    const total = listing?.jobs?.length ?? countItems(spec);
    const reused = await reuseJobs(services, { ...head, total }, spec);
    await settle((latest) => takeInPages(Object.assign(latest, { prepared: true, total }), reused));
  } catch (error) {
    if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
    await settle((latest) => halt(latest, { reason: `${error.message} ${error.remedy}`, verdict: 'failed' }));
  }
  return {};
}

async function list(ledger: Ledger, workspace: Workspace, spec: Batch): Promise<Listing> {
  const files: Listing['files'] = {};
  for (const [name, folder] of unlisted(spec)) {
    files[name] = await chooseFiles(folder, listFiles(workspace.connection, folder.files), `matrix.${name}`);
  }
  const rows = await fetchRows(workspace.connection, spec);
  // These values are new to the checks that the batch has passed.
  const [mistake] = batchMistakes(withListing(spec, { files, rows }));
  if (mistake) throw problemAt(spec, mistake);
  return { files, rows, jobs: spec.adopt && (await adopt(ledger, workspace, spec.adopt)) };
}

/** The jobs that an adoption takes over. Those of an unfinished batch are refused: both would resubmit them. */
export async function adopt(ledger: Ledger, workspace: Workspace, adoption: Adoption): Promise<AdoptedJob[]> {
  const found = await findJobs(workspace, adoption);
  for (const owner of new Set(found.flatMap((job) => ownerOf(job) ?? []))) {
    const head = await ledger.heads.read(owner);
    if (!head || head.end) continue;
    throw new Problem('conflict', {
      code: 'jobs_in_use',
      place: 'adopt',
      message: `Some of these jobs belong to ${owner}, which is unfinished.`,
      remedy: `Let it finish, or follow it with: amlherd resume ${owner}`,
    });
  }
  return found.map((job) => ({ job: job.name, status: factsOf(job).status, params: literalInputs(job.definition) }));
}
