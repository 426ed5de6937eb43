import { ownLog } from '../../core/attempts/causes/logs.ts';
import { redact } from '../../core/base/redact.ts';
import type { Call, Connection } from '../transport/connection.ts';
import { bodyOf, DataPlanes, isFailed, type Send } from '../transport/data-planes.ts';
import { type Failed, isDenied } from '../transport/reply.ts';
import { Artifacts } from './artifacts.ts';

/** A reply that gives a `continuationToken` for ever must not hold up a poll. */
const MAX_PAGES_OF_STEPS = 20;

/** An answer in bulk only saves time, so it is not waited for long. */
const BULK_TIMEOUT_MS = 5000;

interface RunError {
  code?: string | null;
  message?: string | null;
  innerError?: RunError | null;
  details?: RunError[] | null;
}

/** A job as Run History has it. The reply also holds a token, so it must never be logged. */
export interface Run {
  runId?: string;
  displayName?: string | null;
  runType?: string | null;
  properties?: Record<string, string> | null;
  status?: string;
  startTimeUtc?: string | null;
  endTimeUtc?: string | null;
  error?: { error?: RunError | null } | null;
  warnings?: { message?: string }[] | null;
  /**
   * Why the run was canceled. The run itself and a pipeline's list of children have this field, but the run's details
   * lack it.
   */
  cancelationReason?: string | null;
}

export interface RunDetails extends Run {
  createdTimeUtc?: string | null;
  /** The signed addresses of the logs, by name. They are secrets. */
  logFiles?: Record<string, string> | null;
  /** Why we may not look for the logs that Run History leaves out. */
  denial?: Failed;
}

interface RunsByName {
  runs?: Record<string, Run | null> | null;
}

export const errorsOf = (run: Run): RunError[] => flatten(run.error?.error);

function flatten(error: RunError | null | undefined): RunError[] {
  return error ? [error, ...flatten(error.innerError), ...(error.details ?? []).flatMap(flatten)] : [];
}

export function messageOf(run: Run): string {
  const messages = new Set(errorsOf(run).flatMap(({ message }) => message?.trim() || []));
  return redact([...messages].join('\n') || run.cancelationReason || '');
}

export const logNames = ({ logFiles }: RunDetails): string[] => Object.keys(logFiles ?? {}).sort();

export const stepName = ({ displayName, runId = '' }: Run): string => displayName ?? runId;

/** The step that took its pipeline down. Azure cancels a step that is preempted, or that reaches its time limit. */
export function failedStep(steps: Run[]): Run | undefined {
  const hasReason = ({ status, cancelationReason }: Run): boolean => status === 'Canceled' && !!cancelationReason;
  return steps.find(({ status }) => status === 'Failed') ?? steps.find(hasReason);
}

/**
 * A job in Resource Manager has no error, times or logs. They are in Run History, a data plane that takes the same
 * token and has no published contract; the Python SDK's `_job_ops_helper.py` shows how it is used. A run that it does
 * not know yet reads as an empty one.
 */
export class Runs {
  readonly #planes: DataPlanes;
  readonly #artifacts: Artifacts;

  constructor(connection: Connection) {
    this.#planes = new DataPlanes(connection);
    this.#artifacts = new Artifacts(connection);
  }

  get(job: string, send: Send): Promise<Run | Failed> {
    return this.#get<Run>(job, '', send);
  }

  /**
   * A run's details, with the job's logs even where Run History leaves them out. A job whose mount failed has only
   * `system_logs`.
   */
  async details(job: string, send: Send): Promise<RunDetails | Failed> {
    const run = await this.#get<RunDetails>(job, '/details', send);
    if (isFailed(run)) return run;
    const add = async (folder: string): Promise<void> => {
      const logs = await this.#artifacts.logs(job, folder);
      if (!isFailed(logs)) run.logFiles = { ...run.logFiles, ...logs };
      else if (isDenied(logs)) run.denial = logs;
    };
    if (run.startTimeUtc && !ownLog(logNames(run))) await add('user_logs');
    if (run.status === 'Failed' && logNames(run).length === 0 && !run.denial) await add('system_logs');
    return run;
  }

  /**
   * Many runs of one experiment, by name, less those that it does not know. The call is in
   * `Microsoft.MachineLearningServices.RunHistory/stable/v1.0/run-history.json` of Azure/azure-rest-api-specs.
   */
  async byNames(experiment: string, runIds: string[], send: Send): Promise<RunsByName | Failed> {
    const url = `/experiments/${encodeURIComponent(experiment)}/runs/runIds`;
    return bodyOf<RunsByName>(
      await this.#planes.send('history', { method: 'POST', url, body: { runIds }, timeoutMs: BULK_TIMEOUT_MS }, send),
    );
  }

  async steps(job: string, send: Send): Promise<Run[] | Failed> {
    const steps: Run[] = [];
    let query: Call['query'];
    for (let pages = 0; pages < MAX_PAGES_OF_STEPS; pages++) {
      const page = await this.#get<{ value?: Run[]; continuationToken?: string | null }>(job, '/children', send, query);
      if (isFailed(page)) return page;
      steps.push(...(page.value ?? []));
      if (!page.continuationToken) break;
      query = { $continuationtoken: page.continuationToken };
    }
    return steps;
  }

  async #get<T extends object>(
    run: string,
    part: string,
    send: Send,
    query?: Call['query'],
  ): Promise<Partial<T> | Failed> {
    const reply = await this.#planes.send('history', { url: `/runs/${encodeURIComponent(run)}${part}`, query }, send);
    return reply.kind === 'refused' && reply.status === 404 ? {} : bodyOf<T>(reply);
  }
}
