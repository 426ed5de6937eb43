// What `doctor` checks. Nothing here changes anything.

import { existsSync } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { createClient } from '../api/client.ts';
import { examine, examineOthers, examineWorkspace, type Finding } from '../azureml/checks/findings.ts';
import { checkCompute } from '../azureml/checks/lookups.ts';
import { fitsQuota } from '../azureml/checks/preflight.ts';
import { credentialFor, endpointNamedBy, workspaceNamedBy } from '../azureml/connector.ts';
import { Workspace } from '../azureml/workspace.ts';
import { openBackend } from '../client/session.ts';
import type { Settings } from '../client/settings.ts';
import { parseCaps } from '../core/admission/caps.ts';
import { Problem } from '../core/base/problem.ts';
import { redact } from '../core/base/redact.ts';
import { parseSites, siteKey, siteOf, withoutSite } from '../core/base/site.ts';
import { computeName } from '../core/job/compute-name.ts';
import { upFrom } from '../settings/files.ts';
import type { Values } from '../settings/setting.ts';
import { systemClock } from '../support/clock.ts';
import { secureRandom } from '../support/random.ts';
import { blobService, namesStorage, storageProblem } from '../support/storage-account.ts';
import { computeLine } from './show/compute.ts';

export async function* checkUp(settings: Settings, values: Values): AsyncGenerator<Finding> {
  const { home, variables, isRemote, local } = settings;
  if (isRemote) yield* checkService(settings);
  else yield await examine('home', () => checkHome(home));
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
  const findings = await examineWorkspace(workspace, 'YOU');
  yield* findings;
  if (findings[0]?.result === 'failed') return;

  const listed = parseSites(variables.AMLHERD_WORKSPACES);
  yield* await examineOthers(workspace, listed, 'YOU');

  const usual = [values.compute, ...Object.values(values.compute_by_tag ?? {})].flatMap(
    (each) => computeName(each) ?? [],
  );
  for (const name of new Set([...usual, ...parseCaps(variables.AMLHERD_CAPS).keys()])) {
    const nodes = name === computeName(values.compute) ? (values.nodes ?? 1) : 1;
    // A cap may name its workspace more briefly than the list does.
    const site =
      siteOf(name) && (listed.find((each) => `/${siteKey(each, id)}`.endsWith(`/${siteOf(name)}`)) ?? siteOf(name));
    const { connection } = workspace.at(site);
    yield await examine(site ? `compute of ${site}` : 'compute', async () => {
      if (site) await workspace.at(site).check();
      const found = await checkCompute(connection, withoutSite(name), nodes);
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

/** The service's jobs depend on what its own identity can reach from its own network, which only it can try. */
async function* checkService(settings: Settings): AsyncGenerator<Finding> {
  const answered = await examine('service', async () => {
    await (await openBackend(settings)).herd.list({ limit: 1 });
    return 'It answers, and takes the key.';
  });
  yield answered;
  const { AMLHERD_URL: url, AMLHERD_KEY: key } = settings.variables;
  if (!url || answered.result === 'failed') return;
  const findings = await createClient({ url, key })
    .doctor()
    .catch(async (error) => [
      // Release 0.1.0 has no such route.
      await examine('workspace', async () => (error.kind === 'not_found' ? undefined : Promise.reject(error))),
    ]);
  for (const finding of findings) yield { ...finding, check: `app's ${finding.check}` };
}

async function checkAccount({ variables }: Settings): Promise<string> {
  const service = await blobService(variables);
  await service.listContainers().next().catch(storageProblem);
  return service.accountName;
}
