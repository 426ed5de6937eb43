import { logWithReason, ownLog } from '../../core/attempts/causes/logs.ts';
import type { Evidence } from '../../core/attempts/diagnose.ts';
import { Problem } from '../../core/base/problem.ts';
import { logOfRank, ranksOf } from '../../core/job/cluster/failed-node.ts';
import type { StepKeys } from '../../core/job/steps.ts';
import { isTerminal } from '../../core/state/item.ts';
import type { Connection } from '../transport/connection.ts';
import { isFailed, type Send } from '../transport/data-planes.ts';
import type { Failed } from '../transport/reply.ts';
import { gatherEvidence, timesOf } from './evidence.ts';
import { type LogRange, readRange } from './log-range.ts';
import { failedStep, logNames, messageOf, type RunDetails, Runs, stepName } from './runs.ts';
import { type StepRun, stepRunsOf } from './step-runs.ts';

/** No limit is published. */
const RUNS_PER_CALL = 100;

/** Which of a job's logs is wanted. By default its main one, which stays the same while a reader follows it. */
export interface LogChoice {
  /** Which process of a job on several nodes, from 0. */
  rank?: number | undefined;
  /** Which step of a pipeline. One inside another is `outer/inner`. */
  step?: string | undefined;
  /** Asks for the log that says why the job failed: that of the failed step or process, the build or the mount. */
  reason?: boolean | undefined;
}

/** The logs that a job or one of its steps has. `failed` names the one that says why it failed, if it is among them. */
export interface LogChoices {
  steps: string[];
  ranks: number[];
  failed: Pick<LogChoice, 'step' | 'rank'>;
}

/** What the rest of amlherd asks of Run History: why a job ended, and its logs. */
export class RunHistory {
  readonly #runs: Runs;
  readonly #once: Send;
  readonly #patiently: Send;

  constructor(connection: Connection) {
    this.#runs = new Runs(connection);
    this.#once = (call) => connection.send(call);
    this.#patiently = (call) => connection.call(call);
  }

  /** What is known of why a job ended. One try: undefined if Run History does not answer. */
  evidence(job: string, hasSteps: boolean): Promise<Evidence | undefined> {
    return gatherEvidence(this.#runs, job, hasSteps, this.#once);
  }

  /** When a job began to run, and when it ended. One try: neither is known if Run History does not answer. */
  async times(job: string): Promise<Pick<Evidence, 'startedAt' | 'endedAt'>> {
    const run = await this.#runs.get(job, this.#once);
    return isFailed(run) ? {} : timesOf(run);
  }

  /** Which of an experiment's jobs have ended. One try, outside Resource Manager's budget. Undefined if it cannot say. */
  async ended(experiment: string, jobs: string[]): Promise<string[] | undefined> {
    const parts = Array.from({ length: Math.ceil(jobs.length / RUNS_PER_CALL) }, (_, at) =>
      jobs.slice(at * RUNS_PER_CALL, (at + 1) * RUNS_PER_CALL),
    );
    const ended: string[] = [];
    for (const answer of await Promise.all(parts.map((part) => this.#runs.byNames(experiment, part, this.#once)))) {
      if (isFailed(answer)) return undefined;
      ended.push(...jobs.filter((job) => isTerminal(answer.runs?.[job]?.status)));
    }
    return ended;
  }

  /** Up to `length` bytes of one of the job's logs. Empty while it has none. */
  async log(job: string, from: number, length: number, choice: LogChoice = {}): Promise<LogRange> {
    const url = await this.#choose(job, choice.step?.split('/') ?? [], choice);
    return orThrow(await readRange(url, from, length, this.#patiently));
  }

  /** The ranks are those of `step`, or else of the step that failed, or else of the job itself. */
  async logChoices(job: string, step?: string): Promise<LogChoices> {
    const steps = await this.allSteps(job);
    const failed = steps.find(({ status }) => status === 'Failed');
    const shown = step === undefined ? failed : steps.find(({ name }) => name === step);
    const run = orThrow(await this.#runs.details(shown?.job ?? job, this.#patiently));
    const names = logNames(run);
    const ranks = ranksOf(names);
    const blamed = run.status === 'Failed' ? logWithReason(names, messageOf(run)) : undefined;
    const rank = blamed === undefined ? undefined : ranks.find((each) => logOfRank(names, each) === blamed);
    return { steps: steps.map(({ name }) => name), ranks, failed: { step: failed?.name, rank } };
  }

  /** The main log's signed address, which is a secret, if the job has one. One try. */
  async findLog(job: string): Promise<{ url: string | undefined; hasEnded: boolean } | Failed> {
    const run = await this.#runs.details(job, this.#once);
    if (isFailed(run)) return run;
    const url = run.logFiles?.[mainLog(run) ?? ''];
    return (!url && run.denial) || { url, hasEnded: isTerminal(run.status) };
  }

  /** A pipeline's steps, at any depth. One try. */
  steps(job: string, keys: StepKeys = {}): Promise<StepRun[] | Failed> {
    return stepRunsOf((run) => this.#runs.steps(run, this.#once), job, keys);
  }

  /** Like `steps`, but with retries, for someone who is waiting. */
  async allSteps(job: string): Promise<StepRun[]> {
    return orThrow(await stepRunsOf((run) => this.#runs.steps(run, this.#patiently), job, {}));
  }

  /** `path` names the steps that lead from this job to the one that is wanted. */
  async #choose(job: string, [name, ...inner]: string[], choice: LogChoice): Promise<string | undefined> {
    const run = orThrow(await this.#runs.details(job, this.#patiently));
    const wantsReason = Boolean(choice.reason) && run.status === 'Failed';
    const steps = name !== undefined || wantsReason ? orThrow(await this.#runs.steps(job, this.#patiently)) : [];
    const step = name === undefined ? failedStep(steps) : steps.find((each) => stepName(each) === name);
    if (step?.runId) return this.#choose(step.runId, inner, choice);
    if (name !== undefined) {
      const remedy = steps.length > 0 ? `Name one of ${steps.map(stepName).join(', ')}.` : 'Leave the step out.';
      return absent(run, `The job ran no step called "${name}".`, remedy);
    }

    const { rank } = choice;
    const names = logNames(run);
    const log =
      rank !== undefined ? logOfRank(names, rank) : wantsReason ? logWithReason(names, messageOf(run)) : mainLog(run);
    if (log) return run.logFiles?.[log];
    if (run.denial) return orThrow<never>(run.denial);
    if (rank === undefined) return undefined;
    const remedy = 'Ranks count its processes from 0. Leave the rank out for its main log.';
    return absent(run, `The job left no log of rank ${rank}.`, remedy);
  }
}

/**
 * Another log, such as that of the image's build, stands in for the job's own only once none can follow. A reader
 * that had gone part of the way through it would otherwise skip as much of the real one.
 */
function mainLog(run: RunDetails): string | undefined {
  const names = logNames(run);
  return ownLog(names) ?? (isTerminal(run.status) ? logWithReason(names, messageOf(run)) : undefined);
}

/** Throws if a job has ended without the log that was asked for. A live job may yet write it. */
function absent({ status }: RunDetails, message: string, remedy: string): undefined {
  if (isTerminal(status)) throw new Problem('not_found', { code: 'no_log', message, remedy });
  return undefined;
}

export function orThrow<T extends object>(answer: T | Failed): T {
  if (!isFailed(answer)) return answer;
  throw new Problem('unavailable', {
    code: 'no_log',
    message: `The log could not be read. ${answer.message}`,
    remedy: answer.remedy,
  });
}
