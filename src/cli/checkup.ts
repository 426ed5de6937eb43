// What `doctor` checks. Nothing here changes anything.

import { existsSync } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { checkHistory, checkMlflow, checkStorage, lackingActions } from '../azureml/checks/access.ts';
import { checkCompute, fitsQuota } from '../azureml/checks/preflight.ts';
import { credentialFor, endpointNamedBy, workspaceNamedBy } from '../azureml/connector.ts';
import { Workspace } from '../azureml/workspace.ts';
import { openBackend } from '../client/session.ts';
import type { Settings } from '../client/settings.ts';
import { parseCaps } from '../core/admission/caps.ts';
import { Problem, type ProblemKind } from '../core/base/problem.ts';
import { redact } from '../core/base/redact.ts';
import { workspacePath } from '../core/base/workspace-id.ts';
import { computeName } from '../core/job/render.ts';
import { upFrom } from '../settings/files.ts';
import type { Values } from '../settings/setting.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import { blobService, namesStorage, storageProblem } from '../support/storage-account.ts';
import { computeLine } from './show/compute.ts';

export type Finding = { check: string; message: string } & (
  | { result: 'ok' | 'unknown' }
  | { result: 'failed'; kind: ProblemKind; remedy: string }
);

/** Runs one check. `probe` gives what it found, or undefined if Azure would not say. */
async function examine(check: string, probe: () => Promise<string | undefined>): Promise<Finding> {
  try {
    const message = await probe();
    return {
      check,
      result: message ? 'ok' : 'unknown',
      message: message ?? 'Azure would not say. This stops no batch.',
    };
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { kind, message, remedy, place } = error;
    return { check, result: 'failed', kind, message: place ? `${place}: ${message}` : message, remedy };
  }
}

export async function* checkUp(settings: Settings, values: Values): AsyncGenerator<Finding> {
  const { home, variables, isRemote, local } = settings;
  yield await (isRemote ? examine('service', () => checkService(settings)) : examine('home', () => checkHome(home)));
  if (namesStorage(variables)) yield await examine('service storage', () => checkAccount(settings));
  // A service has a workspace and an identity of its own.
  if (!local && (!isRemote || values.workspace)) yield* checkAzure(settings, values);
}

/** Each of the first three checks is needed for all that follow it. */
async function* checkAzure({ variables, person }: Settings, values: Values): AsyncGenerator<Finding> {
  const named = await examine('settings', async () => {
    const { name, resourceGroup } = workspaceNamedBy(variables);
    return `${name} in ${resourceGroup}, at ${endpointNamedBy(variables).origin}`;
  });
  yield named;
  if (named.result === 'failed') return;

  const [id, endpoint] = [workspaceNamedBy(variables), endpointNamedBy(variables).origin];
  const opening = credentialFor(variables, person);
  const signedIn = await examine('credential', async () => {
    const credential = await opening;
    await credential.getToken(`${endpoint}/.default`).catch(noCredential);
    return credential.way;
  });
  yield signedIn;
  if (signedIn.result === 'failed') return;

  const workspace = new Workspace({
    workspace: id,
    endpoint,
    credential: await opening,
    clock: systemClock,
    random: secureRandom,
  });
  const { connection } = workspace;
  const reached = await examine('workspace', () => workspace.check().then(() => 'It answers.'));
  yield reached;
  if (reached.result === 'failed') return;

  yield await examine('roles', async () => {
    const lacking = await lackingActions(connection);
    if (!lacking?.length) return lacking && 'They allow running and canceling jobs, and registering code.';
    const remedy = `Ask an owner for: az role assignment create --assignee YOU --role "AzureML Data Scientist" --scope ${workspacePath(id)}`;
    throw new Problem('unavailable', { code: 'no_role', message: `No role allows ${lacking.join(', ')}.`, remedy });
  });
  yield await examine('storage', () => checkStorage(connection));
  yield await examine('run history', async () => ((await checkHistory(workspace)) ? 'It answers.' : undefined));
  yield await examine('mlflow', async () => ((await checkMlflow(workspace)) ? 'It answers.' : undefined));
  const capped = parseCaps(variables.AMLHERD_CAPS).keys();
  const computes = [values.compute, ...Object.values(values.compute_by_tag ?? {}), ...capped];
  for (const name of new Set(computes.flatMap((compute) => computeName(compute) ?? []))) {
    const nodes = name === computeName(values.compute) ? (values.nodes ?? 1) : 1;
    yield await examine('compute', async () => {
      const found = await checkCompute(connection, name, nodes);
      if (!found) return undefined;
      const isShown = await fitsQuota(connection, [found]);
      return `${computeLine(found)}. ${isShown ? 'The quota holds a job.' : 'Azure would not show its quota.'}`;
    });
  }
}

function noCredential({ message }: Error): never {
  const remedy = "Run `az login`, or correct the service principal's settings.";
  throw new Problem('unavailable', {
    code: 'credential',
    message: `No way to sign in worked:${redact(message)}`,
    remedy,
  });
}

async function checkHome(home: string): Promise<string> {
  await access(upFrom(home).find(existsSync) ?? home, constants.W_OK).catch(() => {
    const remedy = 'Set AMLHERD_HOME to a folder that you may write in.';
    throw new Problem('invalid', { code: 'file_system', message: `${home} cannot be written.`, remedy });
  });
  return home;
}

async function checkService(settings: Settings): Promise<string> {
  await (await openBackend(settings)).herd.list({ limit: 1 });
  return 'It answers, and takes the key.';
}

async function checkAccount({ variables }: Settings): Promise<string> {
  const service = await blobService(variables);
  await service.listContainers().next().catch(storageProblem);
  return service.accountName;
}
