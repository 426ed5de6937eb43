// Starts the stages whose turn has come, the `then` job among them. All that a stage is given is stored first, and one
// write to the head then starts it, only if the results that it drew on still stand. So a crash starts nothing twice.

import { own } from '../../core/base/objects.ts';
import type { Params } from '../../core/base/params.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Batch, Stage } from '../../core/batch/batch.ts';
import { bestNames, manifestPath } from '../../core/batch/given-files.ts';
import { runIdOf, THEN } from '../../core/batch/ids.ts';
import { stageBatch } from '../../core/batch/stages.ts';
import type { Job } from '../../core/job/job.ts';
import { halt } from '../../core/loop/control.ts';
import { offerThen, startRun } from '../../core/loop/launching.ts';
import { basisOf, stageOf, updatePhases } from '../../core/loop/stages.ts';
import type { Head, Judgement, StageState } from '../../core/state/head.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import type { Launch } from '../../ledger/records.ts';
import { batchMistakes } from '../../spec/batch/batch-checks.ts';
import { bestMistakes } from '../../spec/batch/then-checks.ts';
import { type Mistake, problemAt } from '../../spec/document/places.ts';
import type { Services } from '../services.ts';
import { readSpec, withAllRows } from '../specs/revisions.ts';
import { storeRows } from '../specs/stored-rows.ts';
import { gatherInputs, whyGated } from '../stages/inputs.ts';
import { writeList } from '../stages/lists.ts';
import { Results } from '../stages/results.ts';
import type { Report } from './task.ts';

/** What is to be done to the latest head, if the stage is still due on the same results. */
type Change = (head: Head, stage: StageState, judge: (outcome?: Partial<Judgement>) => void, now: number) => void;

export async function launch({ ledger, connect, clock }: Services, head: Head): Promise<Report> {
  const spec = await readSpec(ledger, head.id, head.revision);
  const home = await connect(head.workspace);
  const resultsOf = async (of: Head): Promise<Results> =>
    new Results(ledger, home, head, of, await readSpec(ledger, of.id, of.revision));

  updatePhases(head);
  for (const due of head.stages?.filter(({ phase }) => phase === 'due' && !head.halt) ?? []) {
    const planning = spec.then
      ? planThen(spec, spec.then, await resultsOf(head))
      : planStage(ledger, head, spec, due, (stage) => resultsOf(stageOf(head, stage).run as Head));
    const change = await planning.catch((error) => refusal(due, error));
    const basis = basisOf(head, due);
    await ledger.heads.update(head.id, (latest) => {
      if (!latest || latest.end || latest.halt || latest.revision !== head.revision) return undefined;
      const stage = stageOf(latest, due.name);
      updatePhases(latest);
      if (stage.phase !== 'due' || basisOf(latest, stage) !== basis || stage.run?.id !== due.run?.id) return undefined;
      const judge = (outcome?: Partial<Judgement>): void => {
        stage.judged = { basis, opening: latest.opening.number, ...outcome };
      };
      change(latest, stage, judge, clock.now());
      updatePhases(latest);
      return latest;
    });
  }
  return {};
}

async function planStage(
  ledger: Ledger,
  head: Head,
  spec: Batch,
  due: StageState,
  resultsOf: (stage: string) => Promise<Results>,
): Promise<Change> {
  const written = own(spec.stages, due.name) as Stage;
  const reason = await whyGated(written, resultsOf);
  if (reason) return (_head, _stage, judge) => judge({ refusal: { phase: 'gated', reason } });
  const given = await gatherInputs(spec, due.name, resultsOf);
  const { inputs } = given;
  // A run that has other inputs must end before the next begins.
  if (due.run && (due.inputs === inputs || !due.run.end)) return (_head, _stage, judge) => judge({ inputs });

  const batch = await withAllRows(ledger, head.id, stageBatch(spec, given));
  throwFirst(batch, batchMistakes(batch));
  const id = await storeLaunch(ledger, head, due, given);
  return (latest, stage, judge, now) => {
    judge({ inputs });
    if (!stage.run || stage.run.end) startRun(latest, stage, id, batch, now);
  };
}

/** Gives the id of the new run. A number may be taken by a launch that died, on results that have changed since. */
async function storeLaunch(ledger: Ledger, head: Head, { name, run }: StageState, given: Launch): Promise<string> {
  const rows = given.rows && 'lines' in given.rows ? await storeRows(ledger, head.id, given.rows) : undefined;
  for (let number = Number(/\d+$/.exec(run?.id ?? '0')) + 1; ; number++) {
    const id = runIdOf(head.id, name, number);
    const stored = await ledger.launches(head.id).create(id, { ...given, rows });
    if (stored.stage === name && stored.inputs === given.inputs) return id;
  }
}

async function planThen(spec: Batch, then: Job, results: Results): Promise<Change> {
  const best: Params = {};
  for (const name of bestNames(then)) best[name] = (await results.value(name)).value;
  throwFirst(spec, bestMistakes(spec, then, best));
  const manifest = await writeList(results, 'manifest', (digest) => manifestPath(results.head.id, digest));
  return (head, stage, judge, now) => {
    judge();
    offerThen(head, stage, { ...best, manifest }, now);
  };
}

/** What can never work fails the stage. The `then` job has no state of its own to fail in, so it ends the batch. */
function refusal({ name }: StageState, error: unknown): Change {
  if (!(error instanceof Problem) || error.kind === 'unavailable') throw error;
  const reason = `${error.message} ${error.remedy}`;
  if (name !== THEN) return (_head, _stage, judge) => judge({ refusal: { phase: 'failed', reason } });
  return (head) => halt(head, { reason: `The "then" job cannot start. ${reason}`, verdict: 'failed' });
}

function throwFirst(batch: Batch, [mistake]: Iterable<Mistake>): void {
  if (mistake) throw problemAt(batch, mistake);
}
