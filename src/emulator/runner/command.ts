import { setMaxListeners } from 'node:events';
import { mkdirSync } from 'node:fs';
import { programExit } from '../model/failures.ts';
import { mlflowRoot } from '../model/identity.ts';
import { type Ending, experimentOf, type Job } from '../model/job.ts';
import type { CommandBody } from '../model/job-body.ts';
import { guidOf, runToken } from '../model/signatures.ts';
import { failureOf } from './job-error.ts';
import { JobFolder, type RealService } from './job-folder.ts';
import { type JobProcess, withProcesses } from './processes.ts';
import { type Launch, runInShell } from './shell.ts';
import { withVault } from './vault.ts';

/** The variables that hold amlherd's own secrets. They are kept from jobs, which would not see them in Azure either. */
const SECRETS =
  /^(AMLHERD_(ARM_TOKEN|CHANNELS|KEY|LEDGER|SECRET_.*|NOTIFY(_.*)?|CLIENT_SECRET)|HIML_\w+_PASSWORD|AzureWebJobsStorage(__.*)?|AZURE_CLIENT_(SECRET|CERTIFICATE_PASSWORD)|APPLICATION_KEY|ACTIONS_ID_TOKEN_\w+)$/i;
const PLACEHOLDER = /\$\{\{\s*((?:inputs|outputs)\.\w+)\s*\}\}/g;

export const withoutSecrets = (variables: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(variables).filter(([name]) => !SECRETS.test(name)));

/** Runs a command job to its end. An abort kills it, and the abort's reason is then the job's ending. */
export async function runCommand(
  service: RealService,
  job: Job,
  body: CommandBody,
  signal: AbortSignal,
): Promise<Ending> {
  const jobFolder = new JobFolder(service, job);
  try {
    const values = await placeholderValues(jobFolder, body);
    const command = expand(body.command, values);
    const env = environment(service, job, body, values);
    return await withProcesses(body, async (processes) => {
      for (const node of new Set(processes.map(({ node }) => node))) await jobFolder.prepareNode(node, body.codeId);
      mkdirSync(jobFolder.artifact('user_logs'), { recursive: true });
      const ending = await withVault(service.secrets, body, (identity) =>
        runTogether(processes, signal, ({ node, log, variables }) => ({
          command,
          cwd: jobFolder.workingDirectory(node),
          env: { ...env, ...variables, ...identity },
          log: jobFolder.artifact(log),
        })),
      );
      jobFolder.collect();
      return ending;
    });
  } finally {
    await jobFolder.clear();
  }
}

async function placeholderValues(jobFolder: JobFolder, { inputs, outputs }: CommandBody): Promise<Map<string, string>> {
  const values = new Map<string, string>();
  for (const name of Object.keys(inputs ?? {})) values.set(`inputs.${name}`, await jobFolder.input(name));
  for (const name of Object.keys(outputs ?? {})) values.set(`outputs.${name}`, jobFolder.output(name));
  return values;
}

/**
 * Fills in a command's placeholders and, like Azure, quotes nothing. `$[[...]]` is dropped unless the inputs inside it
 * were given.
 */
function expand(command: string, values: Map<string, string>): string {
  const isGiven = (text: string): boolean => [...text.matchAll(PLACEHOLDER)].every(([, key = '']) => values.has(key));
  return command
    .replace(/\$\[\[(.*?)\]\]/gs, (_, optional: string) => (isGiven(optional) ? optional : ''))
    .replace(PLACEHOLDER, (placeholder, key: string) => values.get(key) ?? placeholder);
}

function environment(
  { endpoint, token, inherited, identity }: RealService,
  job: Job,
  body: CommandBody,
  values: Map<string, string>,
): NodeJS.ProcessEnv {
  const ports = [...values].map(([key, value]) => [
    key.replace('inputs.', 'AZURE_ML_INPUT_').replace('outputs.', 'AZURE_ML_OUTPUT_'),
    value,
  ]);
  const own = Object.entries(body.environmentVariables ?? {}).map(([name, value]) => [name, value ?? '']);
  return {
    ...inherited,
    ...Object.fromEntries(ports),
    PYTHONUNBUFFERED: '1',
    AZUREML_RUN_ID: job.name,
    AZUREML_ARM_SUBSCRIPTION: identity.id.subscriptionId,
    AZUREML_ARM_RESOURCEGROUP: identity.id.resourceGroup,
    AZUREML_ARM_WORKSPACE_NAME: identity.id.name,
    AZUREML_ARM_PROJECT_NAME: experimentOf(job),
    // Azure's scheme, `azureml://`, needs a plug-in that would call Azure.
    MLFLOW_TRACKING_URI: endpoint + mlflowRoot(identity),
    MLFLOW_TRACKING_TOKEN: runToken(token),
    MLFLOW_RUN_ID: job.name,
    MLFLOW_EXPERIMENT_ID: guidOf(experimentOf(job)),
    MLFLOW_EXPERIMENT_NAME: experimentOf(job),
    ...Object.fromEntries(own),
  };
}

/**
 * Runs a job's processes. The first process to fail decides the ending and takes the others with it. None outlives the
 * job.
 */
async function runTogether(
  processes: JobProcess[],
  signal: AbortSignal,
  launchOf: (process: JobProcess) => Launch,
): Promise<Ending> {
  if (signal.aborted) return signal.reason;
  const over = new AbortController();
  setMaxListeners(processes.length, over.signal);
  signal.addEventListener('abort', () => over.abort(signal.reason));

  let workersLeft = processes.filter(({ isServer }) => !isServer).length;
  const runOne = async (one: JobProcess): Promise<void> => {
    const launch = launchOf(one);
    const exitCode = await runInShell(launch, over.signal).catch((error: Error) => error);
    if (typeof exitCode !== 'number') over.abort(failureOf(exitCode));
    else if (exitCode !== 0) over.abort(programExit(exitCode, programOf(launch.command), one.log));
    else if (!one.isServer && --workersLeft === 0) over.abort('Completed');
  };
  await Promise.all(processes.map(runOne));
  return over.signal.reason;
}

/** Azure names the program of a simple command, and the shell of any other. */
const programOf = (command: string): string => /^\s*([\w./-]+)(?: [^;&|<>\n]*)?\s*$/.exec(command)?.[1] ?? '/bin/bash';
