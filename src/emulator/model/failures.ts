import type { Failure } from './job.ts';

// The ways in which jobs fail. A failure that cites a report follows its wording. The others are modelled on those, and
// no real workspace has confirmed them.

const BUILD_LOG = 'azureml-logs/20_image_build_log.txt';
const DATA_LOG = 'system_logs/data_capability/data-capability.log';

/** The compute service gives its reason on the second line (Azure/azure-storage-fuse#862). */
const onCompute = (reason: string, code: Failure['code'] = 'UserError'): Failure => ({
  code,
  message: `AzureMLCompute job failed.\n${reason}`,
});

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
export const preempted = onCompute('PreemptionError: Nodes of this job got pre-empted.');

/** Microsoft's `how-to-use-low-priority-batch` says that a job on a wholly preempted cluster ends as `Canceled`. */
export const canceledByPreemption: Failure = {
  code: 'UserError',
  message: 'All nodes of the cluster were preempted.',
  endsCanceled: true,
};

/** An image that cannot be pulled, worded as in MicrosoftLearning/mslearn-dp100#77. */
const failedPull = (daemonSays: string): Failure =>
  onCompute(
    `FailedPullingImage: Unable to pull docker image\n\timageName: local.azurecr.io/train:1\n\terror: Error response from daemon: ${daemonSays}`,
  );
export const imagePull = failedPull('net/http: TLS handshake timeout');
export const imageRefused = failedPull('unauthorized: authentication required');

/**
 * A build of an image that failed. The message never says why (MG-Cafe/MLOps_Workshop#8). In the log, the builder's own
 * complaints follow the installer's (recommenders-team/recommenders#2098).
 */
export function imageBuild(installerSays: string): Failure {
  const lines = [
    'Step 8/17 : RUN conda env create -p /azureml-envs/env -f conda_dependencies.yml',
    ...installerSays.split('\n'),
    "The command '/bin/sh -c conda env create -p /azureml-envs/env -f conda_dependencies.yml' returned a non-zero code: 1",
    "CalledProcessError(1, ['docker', 'build', '-f', 'azureml-environment-setup/Dockerfile', '.'])",
    'Building docker image failed with exit code: 1',
    'Logging out of Docker registry: local.azurecr.io',
  ];
  return {
    code: 'UserError',
    innerCode: 'BadArgument',
    message: `Image build failed. For more details, check log file ${BUILD_LOG}.`,
    logs: { [BUILD_LOG]: lines.map((line) => `2026-01-01T00:00:00: ${line}\n`).join('') },
  };
}

/** Azure's own wrapper reports an exit status, though the command never ran (getindata/kedro-azureml#6). */
export const containerStart = onCompute(
  'OrchestrateJobError: Failed to execute command group with error Docker container `execution-wrapper` failed with status code `1`',
  'ServiceError',
);

export const nodeLost = onCompute('NodeLost: The node was lost while the job was running on it.', 'ServiceError');

export const quotaExceeded = {
  code: 'UserError',
  innerCode: 'ClusterCoreQuotaReached',
  message: 'ClusterCoreQuotaReached: The operation would exceed the quota of dedicated cores for this VM family.',
} satisfies Failure;

/** A lack of quota, worded and spelt as in dotnet/machinelearning-modelbuilder#2140. */
export const noQuota = {
  code: 'UserError',
  innerCode: 'ClusterMinNodesExceedCoreQuota',
  message:
    'The specified subscription has a Standard NC family vCPU quota of 0 and cannot accomodate for at least 1 requested managed compute nodes which maps to 6 vCPUs.',
} satisfies Failure;

/** After a failed mount a job has only `system_logs`, and its message does not say which data it was. */
function failedMount(uri: string, code: string, reason: string): Failure {
  const message = `\nError Code: ScriptExecution.StreamAccess.${code}\nNative Error: error in streaming from input data sources\nError Message: ${reason}`;
  const logs = {
    [DATA_LOG]: `INFO Mounting ${uri}\nERROR Failed to mount URI ${uri} due to exception ${message}\nINFO Exiting.\n`,
    'system_logs/snapshot_capability/snapshot-capability.log': 'INFO The snapshot is in place.\n',
  };
  return { code: 'UserError', message, logs };
}

export const missingData = (uri: string): Failure =>
  failedMount(uri, 'NotFound', 'The requested stream was not found. Please make sure the request uri is correct.');

/** A mount that storage throttled, worded as in Azure/MachineLearningNotebooks#1007. */
export const throttledData = (uri: string): Failure =>
  failedMount(uri, 'Throttling', 'Cannot connect to storage service');

/** A job that can never run here as it is written. */
export const unsupported = (message: string): Failure => ({ code: 'UserError', innerCode: 'BadArgument', message });

/** A pipeline's own error names its failed steps, and leaves the reasons to them. */
export function stepsFailed(steps: string[]): Failure {
  const message = `Pipeline has failed child jobs. Failed nodes: ${steps.map((step) => `/${step}`).join(', ')}. For more details and logs, please go to the job detail page and check the child jobs.`;
  return { code: 'UserError', message };
}
