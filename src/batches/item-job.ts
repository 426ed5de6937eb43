import { Links } from '../azureml/links.ts';
import { withSecrets } from '../azureml/secrets/with-secrets.ts';
import { templateOf } from '../core/given-files.ts';
import type { Head } from '../core/head.ts';
import { type Job, renderJob } from '../core/job.ts';
import { withParams } from '../core/params.ts';
import { Problem } from '../core/problem.ts';
import { overridesOf } from '../core/seats.ts';
import { sitesOf } from '../core/sites.ts';
import { workspacePath } from '../core/workspace-id.ts';
import type { Ledger } from '../ledger/ledger.ts';
import { readSpec } from './pages.ts';
import { readItem } from './read.ts';

/** An item as a job of its own, as its last attempt ran: with its parameters, its uploaded code and its versions. */
export async function jobOfItem(ledger: Ledger, head: Head, number: number): Promise<Job> {
  const item = await readItem(ledger, head, number);
  const last = item.attempts.at(-1);
  const revision = last?.revision ?? head.revision;
  const spec = await readSpec(ledger, head.id, revision);
  const overrides = last && overridesOf(last, spec);
  const template = templateOf(spec, head.id, item);
  if (!template || item.undecided) {
    throw new Problem('not_found', {
      code: 'no_job_file',
      message: `Item ${number} ${template ? 'has no parameters' : 'was adopted'}, so there is no job file for it.`,
      remedy: template ? 'Choose an item that has run.' : 'Clone its job in Studio.',
    });
  }
  const params = { ...item.params, ...overrides?.params };
  // Azure takes a job's `name` only once.
  const { name, ...job } = withSecrets(
    withParams(renderJob(template, item.params, overrides), params, {}),
    spec.secrets,
  );
  const links = new Links(workspacePath(head.workspace), (await ledger.references(head.id).read(revision)) ?? {});
  for (const { kind, holder, key } of sitesOf(job)) {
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
