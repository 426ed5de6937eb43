// Makes a corrected batch ready for a retry. It is checked in full before it is ordered, so a bad one changes nothing.

import { OtherSites, surveyAll } from '../../azureml/sites/sites.ts';
import { own } from '../../core/base/objects.ts';
import { Problem } from '../../core/base/problem.ts';
import { type Batch, contentOf, type Stage } from '../../core/batch/batch.ts';
import { isStageRows, referencesIn } from '../../core/batch/stage-references.ts';
import { checkListed, otherSites, withSettledSites } from '../../core/batch/targets.ts';
import type { Fix } from '../../core/loop/control.ts';
import { headFieldsOf } from '../../core/loop/launching.ts';
import type { Head } from '../../core/state/head.ts';
import { splitBatch } from '../../core/state/policy.ts';
import { namedStages, shownRun } from '../../core/state/stages.ts';
import { countItemStates } from '../../core/state/totals.ts';
import type { Services } from '../../engine/services.ts';
import { asResolved, partOf, readSpec, withAllRows, writeSpec } from '../../engine/specs/revisions.ts';
import { priceBatch } from '../../engine/targets/pricing.ts';
import { resolveEverywhere } from '../../engine/targets/sites.ts';
import { digest } from '../../support/digest.ts';
import { findCorrections } from './corrections.ts';

/** If a rival's fix comes first, the values are compared again, with the rival's. */
export async function prepareFix(
  services: Services,
  head: Head,
  written: Batch,
  content?: string,
): Promise<(latest: Head) => Promise<Fix>> {
  const { ledger } = services;
  const home = await services.connect(head.workspace);
  const sent = withSettledSites(written, head.workspace);
  checkListed(sent, head.workspace, services.workspaces);
  const whole = async (id: string): Promise<Batch> =>
    withAllRows(ledger, id, await asResolved(ledger, id, await partOf(ledger, id, sent)));

  const batch = await whole(head.id);
  const corrections = await findCorrections(ledger, head, batch);
  const others = new OtherSites(home, batch);
  const pricing = priceBatch(services, head, batch, await surveyAll(batch, home, others));
  const { atHome, store } = await resolveEverywhere(batch, home, others);
  const revision = digest(batch, atHome).slice(0, 8);
  await writeSpec(ledger, head.id, revision, batch);
  await store(ledger, head.id, revision);

  async function fixRun(run: Head): Promise<Fix> {
    const part = await whole(run.id);
    const corrections = await findCorrections(ledger, run, part);
    if (!(await ledger.references(run.id).read(revision))) {
      const answering = otherSites(part).filter((site) => !others.silent.has(site));
      await (await resolveEverywhere(part, home, new OtherSites(home, part, answering))).store(
        ledger,
        run.id,
        revision,
      );
    }
    const { policy, stage } = headFieldsOf(part);
    return { revision, policy, stage, pricing, content: '', corrections };
  }

  /** A run with no results to keep starts afresh if it cannot follow the fix. */
  async function fixRuns(latest: Head): Promise<Fix['runs']> {
    const runs: Fix['runs'] = {};
    const stored = await readSpec(ledger, latest.id, latest.revision);
    for (const stage of namedStages(latest)) {
      const { run } = stage;
      if (!run?.prepared) continue;
      if (shownRun(stage) && countItemStates(run).succeeded > 0) checkSameSources(stored, sent, stage.name);
      try {
        runs[run.id] = await fixRun(run);
      } catch (error) {
        if (shownRun(stage) || !(error instanceof Problem) || error.kind === 'unavailable') throw error;
      }
    }
    return runs;
  }

  return async (latest) => ({
    revision,
    policy: splitBatch(batch).policy,
    pricing,
    content: content ?? digest(contentOf(sent), head.workspace),
    corrections: latest.revision === head.revision ? corrections : await findCorrections(ledger, latest, batch),
    runs: await fixRuns(latest),
  });
}

/** A stage that draws on other results starts afresh, which would pay again for each item that has succeeded. */
function checkSameSources(stored: Batch, sent: Batch, name: string): void {
  const sourcesIn = ({ stages }: Batch): string => {
    const stage = own(stages, name) as Stage;
    const references = new Set(referencesIn(stage).map((reference) => reference.name));
    return digest([...references].sort(), isStageRows(stage.rows) && stage.rows);
  };
  if (sourcesIn(stored) === sourcesIn(sent)) return;
  throw new Problem('invalid', {
    code: 'other_items',
    message: `The stage ${name} would draw on other results than before, and so run again the items that have succeeded.`,
    remedy: 'Leave its references as they were, and write any new value itself. Or run this as a new batch.',
  });
}
