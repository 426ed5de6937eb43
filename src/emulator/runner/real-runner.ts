import type { LimitFunction } from 'p-limit';
import { DAY, SECOND } from '../../core/base/time.ts';
import { endJob } from '../model/end-job.ts';
import { imagePull, nodeLost, outOfMemory, preempted, unsupported } from '../model/failures.ts';
import { drawFault, JOB_FAULTS } from '../model/faults.ts';
import { type Ending, type Failure, hasEnded, type Job, type Runner } from '../model/job.ts';
import { type CommandBody, timeLimitMs } from '../model/job-body.ts';
import { runCommand } from './command.ts';
import { failureOf } from './job-error.ts';
import { JobFolder, type RealService } from './job-folder.ts';
import { runPipeline } from './pipeline.ts';

/** Azure ends any job after this long. The number also fits in a timer. */
const LIFETIME_MS = 21 * DAY;
/** A job that is to be preempted or to run out of memory runs for up to this long first. */
const DOOM_WITHIN_MS = 2 * SECOND;
const DOOMS = { preempt: preempted, oom: outOfMemory };

/** Really runs jobs, as many commands at a time as `slots` admits. A job is stopped by aborting it, with its ending as the reason. */
export class RealRunner implements Runner {
  readonly #service: RealService;
  readonly #slots: LimitFunction;
  readonly #live = new Map<Job, { stop: AbortController; ended: Promise<void> }>();
  /** The commands that hold a slot. */
  readonly #seated = new Set<Job>();
  #isClosed = false;

  constructor(service: RealService, slots: LimitFunction) {
    this.#service = service;
    this.#slots = slots;
  }

  /**
   * Settles what the last process to open the workspace left: its commands died with it, and those that had not begun
   * can still run.
   */
  recover(): void {
    const { records } = this.#service;
    const unfinished = records.jobs.filter(({ status }) => !hasEnded(status));
    for (const job of unfinished) {
      const wasRunning = job.body.jobType === 'Command' && job.startedAt !== undefined;
      if (wasRunning) this.#salvage(job);
      const isOrphan = job.parent && hasEnded(records.find(job.parent)?.status ?? 'Canceled');
      if (job.status === 'CancelRequested' || isOrphan) records.end(job, 'Canceled');
      else if (wasRunning) records.end(job, nodeLost);
    }
    for (const job of unfinished) if (!job.parent) this.start(job);
  }

  start(job: Job): void {
    void this.run(job);
  }

  async run(job: Job): Promise<void> {
    if (hasEnded(job.status)) return;
    const stop = new AbortController();
    const ended = this.#perform(job, stop)
      .catch(failureOf)
      .then((ending) => endJob(this.#service, job, ending));
    this.#live.set(job, { stop, ended });
    await ended;
    this.#live.delete(job);
  }

  cancel(job: Job): void {
    this.#live.get(job)?.stop.abort('Canceled');
  }

  /**
   * Kills the running commands, whose node is now lost. The other jobs stay as they are, for the next process that
   * opens the workspace.
   */
  async close(): Promise<void> {
    this.#isClosed = true;
    const running = [...this.#seated].flatMap((job) => this.#live.get(job) ?? []);
    for (const { stop } of running) stop.abort(nodeLost);
    await Promise.allSettled(running.map(({ ended }) => ended));
  }

  #salvage(job: Job): void {
    const jobFolder = new JobFolder(this.#service, job);
    try {
      jobFolder.collect();
    } catch {
      // A lost node's files are a bonus, and must not keep the workspace from opening.
    }
    void jobFolder.clear();
  }

  async #perform(job: Job, stop: AbortController): Promise<Ending> {
    const { body } = job;
    if (body.jobType === 'Pipeline') return runPipeline(this.#service, job, body, this, stop.signal);
    if (body.jobType !== 'Command')
      return unsupported(`The local workspace runs command jobs and pipelines, not ${body.jobType} jobs.`);

    const { records, faults, random } = this.#service;
    const fault = drawFault(JOB_FAULTS, faults, random);
    if (fault === 'infrastructure') return imagePull;
    records.advance(job, fault === 'stuck' ? 'Preparing' : 'Queued');
    return new Promise((resolve) => {
      // A job that holds no slot has nothing to kill, and ends at once.
      stop.signal.addEventListener('abort', () => this.#seated.has(job) || resolve(stop.signal.reason));
      if (fault === 'stuck') return;
      void this.#slots(async () => {
        if (this.#isClosed || stop.signal.aborted) return;
        this.#seated.add(job);
        resolve(await this.#execute(job, body, stop, fault && DOOMS[fault]).catch(failureOf));
        this.#seated.delete(job);
      });
    });
  }

  async #execute(job: Job, body: CommandBody, stop: AbortController, doom: Failure | undefined): Promise<Ending> {
    const { records, random } = this.#service;
    // The status is recorded before anything starts, so that no crash can make a job run twice.
    records.advance(job, 'Running');
    // Azure enforces a time limit by canceling.
    const limit = setTimeout(() => stop.abort('Canceled'), Math.min(timeLimitMs(body), LIFETIME_MS));
    const strike = doom && setTimeout(() => stop.abort(doom), random() * DOOM_WITHIN_MS);
    try {
      const ending = await runCommand(this.#service, job, body, stop.signal);
      return ending === 'Completed' ? (doom ?? ending) : ending;
    } finally {
      clearTimeout(limit);
      clearTimeout(strike);
    }
  }
}
