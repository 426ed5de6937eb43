import { SECOND } from '../../../src/core/base/time.ts';
import * as failures from '../../../src/emulator/model/failures.ts';
import type { Ending, LiveStatus } from '../../../src/emulator/model/job.ts';
import type { JobBody } from '../../../src/emulator/model/job-body.ts';

/** A status and how long it lasts: `Infinity` for a job that is stuck there. */
export type Phase = [status: LiveStatus, ms: number];

/** The life of one simulated job. An empty script completes after a minute of running. */
export interface Script {
  phases?: Phase[];
  /** The default is `Completed`. A job that is `never` ended stays in its last phase; one that has `vanished` gives 404. */
  end?: Ending | 'never' | 'vanished';
  /** `user_logs/std_log.txt`. Its lines appear evenly while the job runs. */
  log?: string;
  /** A series is logged evenly while the job runs, and a single value as it stops running. */
  metrics?: Record<string, number | number[]>;
  /** How late each value reaches MLflow. */
  metricsLagMs?: number;
  /** How long a cancel takes: 5 seconds by default, `Infinity` for never. */
  cancelMs?: number;
  /** The job goes on while `CancelRequested`, and ends in its own way if that comes first. */
  outrunsCancel?: boolean;
  /** How far Run History is behind. */
  historyLagMs?: number;
  /** No listing ever shows the job. */
  unlisted?: boolean;
  /** A pipeline's steps by name. They appear in Run History, as its children, when it ends. */
  steps?: Record<string, StepScript>;
}

/** What a step logs is on its own run, and not on its pipeline's. */
export interface StepScript extends Pick<Script, 'log' | 'metrics' | 'steps'> {
  /** The default is `Completed`. */
  end?: Ending;
}

export interface ScriptedJob {
  name: string;
  body: JobBody;
  /** Its `environmentVariables`. A pack's job is shown none, and then each of its items is shown as a job of its own. */
  variables: Record<string, string | null>;
  /** For an item in a pack: the name of the pack's job. */
  pack?: string;
}

export type Playwright = (job: ScriptedJob) => Script;

const RUN_MS = 60 * SECOND;
const STARTUP: Phase[] = [
  ['Starting', 2 * SECOND],
  ['Preparing', 5 * SECOND],
  ['Queued', 3 * SECOND],
];
const WIND_DOWN: Phase = ['Finalizing', 2 * SECOND];

export const phasesOf = (runMs = RUN_MS): Phase[] => [...STARTUP, ['Running', runMs], WIND_DOWN];

function stuck(status: LiveStatus): Script {
  const usual = phasesOf();
  const reached = usual.findIndex(([usualStatus]) => usualStatus === status);
  const before = status === 'NotResponding' ? usual.slice(0, -1) : usual.slice(0, Math.max(0, reached));
  return { phases: [...before, [status, Infinity]] };
}

/** Ready-made lives. Spread one to change it: `{ ...scripts.exits(2), historyLagMs: 60_000 }`. */
export const scripts = {
  completes: (runMs?: number): Script => ({ phases: phasesOf(runMs) }),
  exits: (exitCode = 1, log = 'Traceback (most recent call last):\nValueError: bad value\n'): Script => ({
    end: failures.programExit(exitCode),
    log,
  }),
  outOfMemory: (): Script => ({ end: failures.outOfMemory, log: 'Killed\n' }),
  /** Only the log tells this from any other exception. */
  outOfGpuMemory: (): Script => ({
    end: failures.programExit(1),
    log: 'torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB\n',
  }),
  preempted: (): Script => ({ phases: [...STARTUP, ['Running', RUN_MS / 2]], end: failures.preempted }),
  canceledByPreemption: (): Script => ({ ...scripts.preempted(), end: failures.canceledByPreemption }),
  /** The machine's fault, which reaches Azure as the program's. */
  brokenGpu: (): Script => scripts.exits(1, 'RuntimeError: CUDA error: uncorrectable ECC error encountered\n'),
  nodeLost: (): Script => ({ phases: [...STARTUP, ['Running', RUN_MS / 2]], end: failures.nodeLost }),
  imagePull: (): Script => ({ phases: STARTUP, end: failures.imagePull }),
  imageRefused: (): Script => ({ phases: STARTUP, end: failures.imageRefused }),
  /** By default its conda file is broken. */
  imageBuild: (installerSays = 'ResolvePackageNotFound:\n  - pytorch=9.9'): Script => ({
    phases: STARTUP.slice(0, 2),
    end: failures.imageBuild(installerSays),
  }),
  containerStart: (): Script => ({ phases: STARTUP, end: failures.containerStart }),
  noQuota: (): Script => ({ phases: STARTUP, end: failures.noQuota }),
  quota: (): Script => ({ phases: STARTUP, end: failures.quotaExceeded }),
  missingDataset: (uri = 'azureml://datastores/workspaceblobstore/paths/missing'): Script => ({
    phases: [...STARTUP, ['Running', SECOND]],
    end: failures.missingData(uri),
  }),
  throttledMount: (uri = 'azureml://datastores/workspaceblobstore/paths/busy'): Script => ({
    ...scripts.missingDataset(),
    end: failures.throttledData(uri),
  }),
  failsWithNullError: (): Script => ({ end: 'Failed' }),
  canceledByPerson: (): Script => ({
    phases: [...STARTUP, ['Running', RUN_MS / 2], ['CancelRequested', SECOND]],
    end: 'Canceled',
  }),
  /** Azure preempts the job, queues it again and runs it to its end. */
  restartsInPlace: (queuedMs = RUN_MS): Script => ({
    phases: [...STARTUP, ['Running', RUN_MS / 2], ['Queued', queuedMs], ['Running', RUN_MS], WIND_DOWN],
  }),
  missesHeartbeats: (silentMs = RUN_MS): Script => ({
    phases: [...STARTUP, ['Running', RUN_MS / 2], ['NotResponding', silentMs], ['Running', RUN_MS / 2], WIND_DOWN],
  }),
  stuck,
  ignoresCancel: (): Script => ({ ...stuck('Running'), cancelMs: Infinity }),
  vanishes: (): Script => ({ phases: [...STARTUP, ['Running', RUN_MS / 2]], end: 'vanished' }),
  stepFails: (step: string, end: Ending = failures.programExit(1), log = ''): Script => ({
    end: failures.stepsFailed([step]),
    steps: { [step]: { end, log } },
  }),
};
