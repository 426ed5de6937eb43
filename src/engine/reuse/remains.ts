// Asks Azure what is left of earlier jobs. The ledger is not told when a job or its outputs are deleted.

import { latestVersion } from '../../azureml/assets/latest.ts';
import { OutputFinder } from '../../azureml/results/output-places.ts';
import { BlobSurvey } from '../../azureml/storage/blob-survey.ts';
import { asProblem } from '../../azureml/transport/reply.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { type Site, siteOf } from '../../core/base/site.ts';
import type { Registered } from '../../core/job/assets.ts';
import { type Attempt, workName } from '../../core/state/item.ts';
import type { Ledger } from '../../ledger/ledger.ts';

export type Remains = 'whole' | 'job_gone' | 'output_gone' | 'superseded' | 'unreachable';

type Asker = (attempts: Attempt[]) => Promise<Map<string, Remains>>;

/** Gives a function that says, by `workName`, what is left of each attempt's job. `assets` must still be that job's. */
export function remainsIn(
  home: Workspace,
  mayUse: (site: Site) => boolean,
  ledger: Ledger,
  assets: Registered[],
): Asker {
  const askers = new Map<Site, Asker | undefined>();
  return async (attempts) => {
    const remains = new Map<string, Remains>();
    for (const site of new Set(attempts.map(({ target }) => siteOf(target)))) {
      const isOpen = async (): Promise<boolean> =>
        !site ||
        (mayUse(site) &&
          (await home
            .at(site)
            .reach()
            .then(
              () => true,
              () => false,
            )));
      if (!askers.has(site))
        askers.set(site, (await isOpen()) ? remainsInOne(home.at(site), ledger, assets) : undefined);
      const there = attempts.filter(({ target }) => siteOf(target) === site);
      const found = await askers.get(site)?.(there);
      for (const name of there.map(workName)) remains.set(name, found?.get(name) ?? 'unreachable');
    }
    return remains;
  };
}

function remainsInOne(workspace: Workspace, ledger: Ledger, assets: Registered[]): Asker {
  const finder = new OutputFinder(workspace.connection);
  const survey = new BlobSurvey(workspace.connection, ({ etag }) => etag);
  const isThere = async (uri: string): Promise<boolean> => survey.holdsAny(await finder.findOrGuess(uri));

  return async (attempts) => {
    const existing = await existingJobs(workspace, ledger, attempts);
    const remainsOf = async (attempt: Attempt): Promise<[string, Remains]> => {
      const { job, end } = attempt;
      if (!existing.has(job)) return [workName(attempt), 'job_gone'];
      const outputs = await Promise.all(Object.values(end?.outputs ?? {}).map(isThere));
      if (outputs.includes(false)) return [workName(attempt), 'output_gone'];
      const areLatest = await Promise.all(assets.map((asset) => asset.version ?? madeLatest(workspace, job, asset)));
      return [workName(attempt), areLatest.includes(false) ? 'superseded' : 'whole'];
    };
    return new Map(await Promise.all(attempts.map(remainsOf)));
  };
}

/** A later stage's `@latest` must be this job's. A version names its job in its `jobName`, or else in its address. */
async function madeLatest({ connection }: Workspace, job: string, { collection, name }: Registered): Promise<boolean> {
  const text = JSON.stringify((await latestVersion(connection, collection, name)) ?? null);
  return text
    .split(job)
    .slice(1)
    .some((rest) => !/^\d/.test(rest));
}

/** One listing answers for the jobs that share a tag. It lags, so it is not believed where jobs were deleted lately. */
async function existingJobs({ jobs }: Workspace, ledger: Ledger, attempts: Attempt[]): Promise<Set<string>> {
  const lately = new Set(await ledger.tombstones.list());
  const tags = attempts.flatMap(({ tag, reusedFrom = '' }) => (tag && !lately.has(reusedFrom) ? tag : []));
  const listed = new Set<string>();
  for (const tag of new Set(tags.filter((tag, at) => tags.indexOf(tag) < at))) {
    for await (const reply of jobs.list(tag)) {
      if (reply.kind === 'failed' || reply.definition.tags?.[tag] === undefined) break;
      listed.add(reply.name);
    }
  }
  const found = new Set<string>();
  await Promise.all(
    [...new Set(attempts.map(({ job }) => job))].map(async (job) => {
      const reply = listed.has(job) ? undefined : await jobs.get(job, true);
      if (reply?.kind === 'failed') throw asProblem(reply);
      if (reply?.kind !== 'missing') found.add(job);
    }),
  );
  return found;
}
