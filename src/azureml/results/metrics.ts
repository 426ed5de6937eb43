// Asks MLflow, logs and files what jobs have measured. Trouble with one job's values never touches another's.

import { stripVTControlCharacters } from 'node:util';
import pLimit from 'p-limit';
import { LISTING_LAG_MS } from '../../core/attempts/sighting.ts';
import { own } from '../../core/base/objects.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Measure } from '../../core/batch/metric.ts';
import { namedBy, type StepKeys } from '../../core/job/steps.ts';
import { ITEM_LOG, type Tail } from '../../core/packs/protocol.ts';
import { valuesIn } from '../../core/results/log-values.ts';
import type { Series } from '../../core/results/reading.ts';
import { noSuchStep, ofOneStep } from '../../core/results/step-values.ts';
import { type Attempt, workName } from '../../core/state/item.ts';
import { compileAside } from '../../support/compile-aside.ts';
import { takingTurns } from '../../support/take-turns.ts';
import { type Failed, isDenied, troubleInWords } from '../transport/reply.ts';
import type { Workspace } from '../workspace.ts';
import type { MlflowRun } from './mlflow.ts';
import type { StepRun } from './step-runs.ts';

const JOBS_IN_FLIGHT = 8;
const FEW_JOBS = 3;

/** No read of a job begins after this long, since a slow source must not hold up the batch's other work. */
const BEGIN_WITHIN_MS = 10 * SECOND;

/** How much of a file's end is read. The last match is usually near the end, so a little is tried first. */
const TAIL_BYTES = { first: 2 ** 18, most: 2 ** 24 };

/** A measure, and whether all of its values are wanted or only the last. */
export type Question = Measure & { wantsAll: boolean };

/** The ends of files that came with packs' reports, by `workName` and then by path. */
export type Tails = ReadonlyMap<string, Record<string, Tail | null>>;

/** In MLflow a job's run has the job's name. A packed item has a run of its own. */
const runOf = ({ job, packed }: Attempt): string => (packed ? (packed.run ?? `${job}-${packed.item}`) : job);

/**
 * Reads a series for each question, by `workName`. Jobs that there was no time for are left out. With `stepKeys`, any job may
 * be a pipeline.
 */
export async function readMetrics(
  workspace: Workspace,
  attempts: Attempt[],
  questions: Question[],
  stepKeys?: StepKeys,
  tails?: Tails,
): Promise<Map<string, Series[]>> {
  const lastOnly = questions.filter(({ regex, wantsAll }) => regex === undefined && !wantsAll);
  const searched = lastOnly.length > 0 && attempts.length > FEW_JOBS ? await search(workspace, attempts) : undefined;
  const { clock } = workspace.connection;
  const notAfter = clock.now() + BEGIN_WITHIN_MS;
  const answers = new Map<string, Series[]>();
  await pLimit(JOBS_IN_FLIGHT).map(attempts, async (attempt) => {
    if (clock.now() > notAfter) return;
    const found = searched?.get(runOf(attempt));
    // Packed items are too many to ask about singly while the search's index may merely be behind.
    const isYoung = clock.now() - (attempt.end?.at ?? 0) < LISTING_LAG_MS;
    if (attempt.packed && searched && !found && isYoung) return;
    let run: MlflowRun | Failed | undefined = lastOnly.every(({ name }) => found?.metrics.has(name))
      ? found
      : undefined;
    const getRun = async (): Promise<MlflowRun | Failed> => (run ??= await workspace.mlflow.run(runOf(attempt)));
    let steps: StepRun[] | Failed | undefined;
    const series: Series[] = [];
    for (const question of questions) {
      const fromJob = (): Promise<Series> =>
        fromRun(workspace, attempt, question, getRun, tails?.get(workName(attempt)));
      const getSteps = async (): Promise<StepRun[] | Failed> =>
        (steps ??= await workspace.history.steps(attempt.job, stepKeys));
      series.push(await (stepKeys ? fromPipeline(workspace, attempt, question, fromJob, getSteps) : fromJob()));
    }
    answers.set(workName(attempt), series);
  });
  return answers;
}

function fromRun(
  workspace: Workspace,
  attempt: Attempt,
  question: Question,
  getRun = (): Promise<MlflowRun | Failed> => workspace.mlflow.run(runOf(attempt)),
  tails?: Record<string, Tail | null>,
): Promise<Series> {
  const { regex, file = ITEM_LOG } = question;
  return regex
    ? fromText(workspace, attempt, question, regex, own(tails, file))
    : fromMlflow(workspace, attempt, question, getRun);
}

/** A pipeline has its outputs, and what its steps log to its run on purpose. All else is on the steps' own runs. */
async function fromPipeline(
  workspace: Workspace,
  attempt: Attempt,
  question: Question,
  fromJob: () => Promise<Series>,
  getSteps: () => Promise<StepRun[] | Failed>,
): Promise<Series> {
  const { name, regex, file, step: wanted } = question;
  if (file && !/^(outputs|logs|user_logs)\//.test(file)) return fromJob();
  const its = regex === undefined && wanted === undefined ? await fromJob() : undefined;
  if (its && its.kind !== 'none') return its;

  const steps = await getSteps();
  if (!Array.isArray(steps)) return unreadable(name, steps);
  if (steps.length === 0) {
    // Run History may have yet to list the pipeline's steps.
    const series = its ?? (await fromJob());
    return series.kind === 'none' ? { ...series, isWhole: false } : series;
  }
  const chosen = wanted === undefined ? steps : namedBy(wanted, steps);
  if (wanted !== undefined && chosen.length === 0) return noSuchStep(wanted, steps);
  const end = attempt.end && { at: attempt.end.at };
  const found = [];
  for (const { name, job, status } of chosen) {
    found.push({ name, series: await fromRun(workspace, { ...attempt, job, status, end }, question) });
  }
  return ofOneStep(name, found);
}

/** Asks MLflow about many jobs at once. Its search needs an experiment's id, which one direct read supplies. */
async function search({ mlflow }: Workspace, attempts: Attempt[]): Promise<Map<string, MlflowRun> | undefined> {
  const [first = '', ...others] = attempts.map(runOf);
  const run = await mlflow.run(first);
  return run.kind === 'run' && run.experiment
    ? (await mlflow.search(run.experiment, others)).set(first, run)
    : undefined;
}

async function fromMlflow(
  { mlflow }: Workspace,
  attempt: Attempt,
  { name, wantsAll }: Question,
  getRun: () => Promise<MlflowRun | Failed>,
): Promise<Series> {
  const values = wantsAll ? await mlflow.history(runOf(attempt), name) : [];
  if (!Array.isArray(values)) return unreadable(name, values);
  if (values.length > 0) return { kind: 'values', values };

  const run = await getRun();
  if (run.kind === 'failed') return unreadable(name, run);
  const last = run.metrics.get(name);
  if (last !== undefined && !wantsAll) return { kind: 'values', values: [last] };
  const names = [...run.metrics.keys()].sort().join(', ').slice(0, 400);
  return {
    kind: 'none',
    reason: `The job logged no ${name} to MLflow. ${names ? `It logged: ${names}.` : 'It logged no metrics.'}`,
  };
}

/** `reported` is the file's end as a pack's runner saw it, or null if it saw no such file. */
async function fromText(
  { files }: Workspace,
  attempt: Attempt,
  question: Question,
  regex: string,
  reported: Tail | null | undefined,
): Promise<Series> {
  const { name, file: path, wantsAll } = question;
  const file = await files.open(attempt, path);
  if (file.kind === 'failed') return unreadable(name, file);
  await compileAside(regex);
  const { isWhole } = file;
  const where = path ?? 'the log';
  const lengths = wantsAll ? [TAIL_BYTES.most] : [TAIL_BYTES.first, TAIL_BYTES.most];
  const isEnough = reported === null || (reported && (reported.isAll || !wantsAll));
  const tries = lengths.map((length) => () => file.tail(length));
  if (isEnough) tries.unshift(async () => (reported ? { kind: 'text', ...reported } : undefined));
  for (const readTail of tries) {
    const tail = await readTail();
    if (!tail)
      return {
        kind: 'none',
        isWhole: attempt.packed && isWhole,
        reason: `The job has no ${path ?? 'log'} to read ${name} from.`,
      };
    if (tail.kind === 'failed') return unreadable(name, tail);
    if (wantsAll && !tail.isAll) break;
    const values = await takingTurns(valuesIn(wholeLines(tail.text, tail.isAll, attempt.end !== undefined), regex));
    if (!values) {
      const reason = `The regex for ${name} is too much work on ${where}. Simplify it, or write ${name} to a smaller file.`;
      return { kind: 'none', isWhole: true, isTooMuchWork: true, reason };
    }
    if (values.length > 0) return { kind: 'values', values, isWhole };
    if (tail.isAll) return { kind: 'none', isWhole, reason: `Nothing in ${where} matches the regex for ${name}.` };
  }
  const reason = `${name} needs more of ${where} than its last ${TAIL_BYTES.most / 2 ** 20} MB. Write it to a smaller file.`;
  return { kind: 'none', isWhole: true, reason };
}

/** Cuts off a partial first or last line, since half a line could hold half a number. */
function wholeLines(text: string, hasStart: boolean, hasEnd: boolean): string {
  const from = hasStart ? 0 : text.search(/[\r\n]|$/);
  const to = hasEnd ? text.length : Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1;
  return stripVTControlCharacters(text.slice(from, to));
}

function unreadable(name: string, reply: Failed): Series {
  return {
    kind: 'unreadable',
    reason: `${name} could not be read: ${troubleInWords(reply)}`,
    isDenied: isDenied(reply),
  };
}
