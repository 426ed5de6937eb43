import { Links } from '../../azureml/jobs/links.ts';
import { withSecrets } from '../../azureml/jobs/with-secrets.ts';
import { overridesOf } from '../../core/admission/targets.ts';
import { Problem } from '../../core/base/problem.ts';
import { workspacePath } from '../../core/base/workspace-id.ts';
import { type ItemName, isThenId } from '../../core/batch/ids.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import type { Job } from '../../core/job/job.ts';
import { withParams } from '../../core/job/params.ts';
import { renderJob } from '../../core/job/render.ts';
import type { Head } from '../../core/state/head.ts';
import { readSpec } from '../../engine/specs/revisions.ts';
import { sourceOf } from '../../engine/specs/sources.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { readItem } from './read.ts';

/** An item as a job of its own, as its last attempt ran: with its parameters, its uploaded code and its versions. */
export async function jobOfItem(ledger: Ledger, batch: Head, number: ItemName): Promise<Job> {
  const { item, head } = await readItem(ledger, batch, number);
  const last = item.attempts.at(-1);
  const revision = last?.revision ?? head.revision;
  const spec = await readSpec(ledger, head.id, revision);
  const overrides = last && overridesOf(last, spec);
  const work = sourceOf(ledger, head, spec).workOf(item);
  if ('rerun' in work || item.undecided || (isThenId(head.id) && !item.params.manifest)) {
    throw new Problem('not_found', {
      code: 'no_job_file',
      message: `Item ${number} ${'job' in work ? 'has no parameters' : 'was adopted'}, so there is no job file for it.`,
      remedy: 'job' in work ? 'Choose an item that has run.' : 'Clone its job in Studio.',
    });
  }
  const params = { ...item.params, ...overrides?.params };
  // Azure takes a job's `name` only once.
  const { name, ...job } = withSecrets(
    withParams(renderJob(work.job, item.params, overrides), params, {}),
    spec.secrets,
  );
  const links = new Links(workspacePath(head.workspace), (await ledger.references(head.id).read(revision)) ?? {});
  for (const { kind, holder, key } of fileFieldsOf(job)) {
    const reference = holder[key];
    if (typeof reference !== 'string' || !reference.endsWith('@latest')) continue;
    const id =
      kind === 'data'
        ? links.data(reference, String(holder.type))
        : kind === 'environment'
          ? links.environment(reference)
          : links.component(reference);
    const version = /\/versions\/([^/<]+)$/.exec(id)?.[1];
    if (version) holder[key] = `${reference.slice(0, -'@latest'.length)}:${version}`;
  }
  return { ...job, display_name: job.display_name ?? name };
}
