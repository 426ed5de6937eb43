// One simulated run: the real functions, ledger and Azure client on a virtual clock, in whatever a seed picks.
import { createHash } from 'node:crypto';
import { dice as newDice } from './dice.ts';
import { ordeal } from './ordeal/plan.ts';
import { playOrdeal } from './ordeal/play.ts';
import { isPacked, withPacks } from './packed.ts';
import { isSpread, withWorkspaces } from './spread.ts';
import { setStage } from './stage.ts';
import { storm } from './storm/plan.ts';
import { playStorm } from './storm/play.ts';

/** Gives the first violation if there is one, figures, and a digest of all that happened. */
export async function simulate(seed) {
  const dice = newDice(seed);
  const [draw, play] = seed % 3 === 0 ? [storm, playStorm] : [ordeal, playOrdeal];
  const alone = draw(dice.fork(), seed % 10 === 0, isSpread(seed));
  const plain = isSpread(seed) ? withWorkspaces(alone, newDice(3 * seed)) : alone;
  const drawn = isPacked(seed) ? withPacks(plain, newDice(2 * seed)) : plain;
  const plan = seed % 5 === 0 && !/large|typo|sparse/.test(drawn.shape) ? staged(drawn) : drawn;
  const stage = setStage(plan, dice);
  const { azure, clock, ledger, requests, events, invariants, figures } = stage;
  await clock.run(play(stage));
  stage.close();

  const jobs = azure.jobs().filter(({ body }) => body.tags?.amlherd_batch);
  const { total, faulted, throttled } = azure.requests();
  return {
    seed,
    violation: invariants.violation,
    figures: {
      ...figures,
      jobs: jobs.length,
      thenJobs: jobs.filter(({ name }) => /-then-\d+$/.test(name)).length,
      stageJobs: jobs.filter(({ body }) => body.tags.amlherd_stage).length,
      stagesStartedAfresh: stage.records.keys('launches').filter((key) => !key.endsWith('_1')).length,
      jobsElsewhere: jobs.filter((job) => azure.workspaceOf(job).site).length,
      packedRuns: invariants.packed.runs.length,
      troubledJobs: jobs.filter(({ status }) => status !== 'Completed').length,
      requests: total,
      requestFaults: faulted + throttled,
    },
    digest: createHash('sha256')
      .update(JSON.stringify([jobs.map(({ name, timeline }) => [name, timeline]), total, events]))
      .digest('hex'),
    /** For finding out what went wrong. */
    world: { plan, azure, ledger, requests, events, records: stage.records, diary: stage.diary },
  };
}

/** A storm is longer and more tolerant, so that later stages have their turn while it lasts. */
function staged(plan) {
  const ofStorm = plan.shape && { stormMs: 3 * plan.stormMs, commands: plan.commands + 2 };
  const tolerate = plan.document.tolerate || (plan.total % 2 ? '50%' : 0);
  return { ...plan, ...ofStorm, isStaged: true, document: { ...plan.document, tolerate } };
}
