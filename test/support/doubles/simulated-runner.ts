import { SECOND } from '../../../src/core/base/time.ts';
import { endJob } from '../../../src/emulator/model/end-job.ts';
import { drawFault, JOB_FAULTS } from '../../../src/emulator/model/faults.ts';
import type { Ending, Job, Runner } from '../../../src/emulator/model/job.ts';
import { bareStep, type JobBody, timeLimitMs } from '../../../src/emulator/model/job-body.ts';
import { artifactsOf, MAIN_LOG } from '../../../src/emulator/model/locations.ts';
import type { Service } from '../../../src/emulator/model/service.ts';
import { guidOf } from '../../../src/emulator/model/signatures.ts';
import type { Agenda } from './agenda.ts';
import { type Phase, type Playwright, phasesOf, type Script, scripts } from './scripts.ts';
import { isPackJob, SimulatedPack } from './simulated-pack.ts';

const CANCEL_MS = 5 * SECOND;
const MAX_LOG_UPDATES = 20;

const FAULT_SCRIPTS = {
  preempt: scripts.preempted(),
  infrastructure: scripts.imagePull(),
  oom: scripts.outOfMemory(),
  stuck: scripts.stuck('Preparing'),
};

interface Play {
  job: Job;
  script: Script;
  phases: Phase[];
  /** Which phase the job is in. */
  index?: number;
  /** Present while the runner of a pack is at work. */
  pack?: SimulatedPack | undefined;
}

/**
 * Plays each job's script on the agenda. A job takes a slot when it first runs, and keeps it until it ends.
 *
 * A pack's script is that of its node. The job runs for as long as its items take, unless the script fails it or
 * queues it again before that.
 */
export class SimulatedRunner implements Runner {
  readonly #service: Service;
  readonly #agenda: Agenda;
  readonly #playwright: Playwright;
  readonly #slots: number;
  readonly #live = new Map<Job, Play>();
  readonly #seated = new Set<Job>();
  /** Jobs waiting for a slot, oldest first, with what each does on getting one. */
  readonly #waiting = new Map<Job, () => void>();

  constructor(service: Service, agenda: Agenda, playwright: Playwright, slots: number) {
    this.#service = service;
    this.#agenda = agenda;
    this.#playwright = playwright;
    this.#slots = slots;
  }

  start(job: Job, script = this.#scriptFor(job)): void {
    const play = { job, script, phases: script.phases ?? phasesOf() };
    job.historyLagMs = script.historyLagMs;
    job.unlisted = script.unlisted;
    this.#live.set(job, play);
    this.#enter(play, 0);
  }

  cancel(job: Job): void {
    const play = this.#live.get(job);
    this.#waiting.delete(job);
    if (play) this.#agenda.after(play.script.cancelMs ?? CANCEL_MS, () => this.#finish(play, 'Canceled'));
  }

  #scriptFor({ name, body }: Job): Script {
    const variables = (body.jobType === 'Command' && !isPackJob(body) && body.environmentVariables) || {};
    const fault = drawFault(JOB_FAULTS, this.#service.faults, this.#service.random);
    return fault ? FAULT_SCRIPTS[fault] : this.#playwright({ name, body, variables });
  }

  #enter(play: Play, index: number): void {
    const { job, script, phases } = play;
    const phase = phases[index];
    if (!phase) {
      if (script.end !== 'never') this.#finish(play, script.end ?? 'Completed');
      return;
    }
    const [status, ms] = phase;
    if (status === 'Running' && !this.#seated.has(job)) {
      if (this.#seated.size >= this.#slots) {
        this.#service.records.advance(job, 'Queued');
        this.#waiting.set(job, () => this.#enter(play, index));
        return;
      }
      this.#beginRunning(play, phases.slice(index, phases.findLastIndex(([later]) => later === 'Running') + 1));
    }
    this.#service.records.advance(job, status);
    play.index = index;
    if (isPackJob(job.body) && this.#runPack(play, index)) return;
    this.#agenda.after(ms, () => {
      const isHalted = job.status === 'CancelRequested' && status !== 'CancelRequested' && !script.outrunsCancel;
      if (this.#live.has(job) && !isHalted && play.index === index) this.#enter(play, index + 1);
    });
  }

  /** Says whether it is the runner that will end this phase. */
  #runPack(play: Play, index: number): boolean {
    const { job, script, phases } = play;
    const status = phases[index]?.[0];
    const last = phases.findLastIndex(([each]) => each === 'Running');
    if (status === 'Queued' || status === 'Finalizing') stopPack(play);
    if (status === 'Running' && !play.pack) {
      play.pack = new SimulatedPack(this.#service, this.#agenda, this.#playwright, job, (ending) => {
        stopPack(play);
        play.script = { ...script, end: ending };
        if (ending !== 'Completed') this.#finish(play, ending);
        else if (job.status !== 'CancelRequested' || script.outrunsCancel) this.#enter(play, last + 1);
      });
      play.pack.start();
    }
    return index === last && (script.end ?? 'Completed') === 'Completed';
  }

  #beginRunning(play: Play, running: Phase[]): void {
    const { job, script } = play;
    const runMs = running.reduce((sum, [, ms]) => sum + ms, 0);
    // A job that runs for ever says all that it has to say in its first minute.
    const spanMs = Number.isFinite(runMs) ? runMs : 60 * SECOND;
    const spread = (count: number, action: (step: number) => void): void => {
      for (let step = 0; step < count; step++) {
        this.#agenda.after((spanMs * (step + 1)) / count, () => this.#live.has(job) && action(step));
      }
    };
    this.#seated.add(job);
    // Azure enforces a time limit by canceling.
    this.#agenda.after(timeLimitMs(job.body), () => this.#finish(play, 'Canceled'));

    const lines = script.log?.split(/(?<=\n)/) ?? [];
    const updates = Math.min(lines.length, MAX_LOG_UPDATES);
    spread(updates, (step) =>
      this.#writeLog(job, lines.slice(0, Math.ceil((lines.length * (step + 1)) / updates)).join('')),
    );
    for (const [key, series] of Object.entries(script.metrics ?? {})) {
      const values = [series].flat();
      spread(values.length, (step) => this.#logMetric(play, key, values[step] ?? Number.NaN, step));
    }
  }

  #writeLog({ name }: Job, text: string): void {
    this.#service.blobs.write(`${artifactsOf(name)}/${MAIN_LOG}`, [Buffer.from(text)]);
  }

  #logMetric({ job, script }: Pick<Play, 'job' | 'script'>, key: string, value: number, step: number): void {
    const { records } = this.#service;
    const metrics = [{ key, value: Number.isFinite(value) ? value : `${value}`, step, timestamp: records.now() }];
    this.#agenda.after(script.metricsLagMs ?? 0, () => records.record({ type: 'log', name: job.name, metrics }));
  }

  #finish(play: Play, ending: Ending | 'vanished'): void {
    const { job, script } = play;
    if (!this.#live.delete(job)) return;
    stopPack(play);
    const { records } = this.#service;
    if (script.log && job.startedAt === undefined && ending !== 'Canceled') this.#writeLog(job, script.log);
    this.#runSteps(job, script.steps, script);
    endJob(this.#service, job, ending === 'vanished' ? 'Canceled' : ending);
    if (ending === 'vanished') {
      job.unlisted = true;
      records.record({ type: 'delete', name: job.name, at: records.now() });
    }
    if (this.#seated.delete(job)) this.#seatNext();
  }

  #runSteps(pipeline: Job, scripted: Script['steps'], script: Script): void {
    for (const [displayName, { end = 'Completed', log, metrics, steps }] of Object.entries(scripted ?? {})) {
      const body: JobBody = steps ? { jobType: 'Pipeline', displayName, jobs: {} } : bareStep(displayName);
      const job = this.#service.records.create(guidOf(`${pipeline.name} ${displayName}`), body, pipeline.name);
      if (log) this.#writeLog(job, log);
      for (const [key, series] of Object.entries(metrics ?? {})) {
        for (const [step, value] of [series].flat().entries()) this.#logMetric({ job, script }, key, value, step);
      }
      this.#runSteps(job, steps, script);
      endJob(this.#service, job, end);
    }
  }

  #seatNext(): void {
    const [next] = this.#waiting;
    if (!next) return;
    const [job, resume] = next;
    this.#waiting.delete(job);
    resume();
  }
}

function stopPack(play: Play): void {
  play.pack?.kill();
  play.pack = undefined;
}
