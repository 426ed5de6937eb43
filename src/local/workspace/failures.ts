import type { Failure } from './job.ts';

// The ways in which jobs fail. The exit message and the quota code follow users' reports; the rest of the wording is
// modelled on them, and no real workspace has confirmed it.

export function programExit(exitCode: number, program = 'python', log = 'user_logs/std_log.txt'): Failure {
  const message = `Execution failed. User process '${program}' exited with status code ${exitCode}. Please check log file '${log}' for error details.`;
  return { code: 'UserError', innerCode: 'ExecutionFailed', exitCode, message };
}

export const outOfMemory: Failure = {
  code: 'UserError',
  innerCode: 'ExecutionFailed',
  exitCode: 137,
  message:
    "Execution failed. User process 'python' exited with status code 137. The process was killed, possibly because it ran out of memory.",
};

/** Azure blames the user for a preemption (microsoft/MLOpsPython#346). */
export const preempted: Failure = {
  code: 'UserError',
  message:
    'AzureMLCompute job failed. PreemptionError: The job was stopped because its low priority node was preempted.',
};

export const imagePull: Failure = {
  code: 'UserError',
  message:
    'AzureMLCompute job failed. FailedPullingImage: Unable to pull docker image. Error response from daemon: net/http: TLS handshake timeout',
};

export const nodeLost: Failure = {
  code: 'ServiceError',
  message: 'AzureMLCompute job failed. NodeLost: The node was lost while the job was running on it.',
};

export const quotaExceeded = {
  code: 'UserError',
  innerCode: 'ClusterCoreQuotaReached',
  message: 'ClusterCoreQuotaReached: The operation would exceed the quota of dedicated cores for this VM family.',
} satisfies Failure;

export function missingData(uri: string): Failure {
  const message = `Error Code: ScriptExecution.StreamAccess.NotFound. The requested stream was not found. Please make sure the request uri is correct: ${uri}`;
  return { code: 'UserError', innerCode: 'NotFound', message };
}

/** A job that can never run here as it is written. */
export const unsupported = (message: string): Failure => ({ code: 'UserError', innerCode: 'BadArgument', message });

/** A pipeline's own error names its failed steps, and leaves the reasons to them. */
export function stepsFailed(steps: string[]): Failure {
  const message = `Pipeline has failed child jobs. Failed nodes: ${steps.map((step) => `/${step}`).join(', ')}. For more details and logs, please go to the job detail page and check the child jobs.`;
  return { code: 'UserError', message };
}
