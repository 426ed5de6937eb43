// What an identity may do in a workspace, found before it is needed.
import { z } from 'zod';
import { Problem } from '../../core/base/problem.ts';
import type { Batch, Stage } from '../../core/batch/batch.ts';
import { referencesIn } from '../../core/batch/stage-references.ts';
import { listingCall, readListing } from '../storage/blob-listing.ts';
import { callBlob, within } from '../storage/blob-upload.ts';
import { DEFAULT_DATASTORE, openDatastore } from '../storage/datastore.ts';
import type { Connection } from '../transport/connection.ts';
import { DataPlanes } from '../transport/data-planes.ts';
import type { Failed } from '../transport/reply.ts';
import type { Workspace } from '../workspace.ts';

const PROVIDER = 'Microsoft.MachineLearningServices/workspaces';
const NEEDED = ['jobs/read', 'jobs/write', 'jobs/cancel/action', 'codes/versions/write', 'environments/versions/write'];

const patterns = z.array(z.string()).nullish();
const permissionsPage = z.object({
  value: z.array(z.object({ actions: patterns, notActions: patterns })),
  nextLink: z.string().nullish(),
});

/**
 * The actions that amlherd needs and no role of the caller's grants. Undefined if Azure would not say.
 * https://learn.microsoft.com/rest/api/authorization/permissions/list-for-resource
 */
export async function lackingActions(connection: Connection): Promise<string[] | undefined> {
  const url = `${connection.endpoint.origin}${connection.path}/providers/Microsoft.Authorization/permissions`;
  const reply = await connection.send({ url, query: { 'api-version': '2022-04-01' } });
  const page = reply.kind === 'accepted' ? permissionsPage.safeParse(reply.body).data : undefined;
  if (!page) return undefined;
  const lacking = NEEDED.filter((needed) => {
    const action = `${PROVIDER}/${needed}`;
    return !page.value.some(({ actions, notActions }) => covers(actions, action) && !covers(notActions, action));
  });
  return lacking.length > 0 && page.nextLink ? undefined : lacking;
}

function covers(granted: string[] | null | undefined, action: string): boolean {
  const toRegExp = (pattern: string): RegExp =>
    new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`, 'i');
  return (granted ?? []).some((pattern) => toRegExp(pattern).test(action));
}

/** Gives the address of the container that uploads go to, or throws a Problem if it cannot be read. */
export async function checkStorage(connection: Connection): Promise<string> {
  const container = await openDatastore(connection, DEFAULT_DATASTORE, 'l');
  const reply = await connection.call(listingCall(container, 'amlherd-doctor/'));
  if (readListing(reply)) return container.url;
  throw new Problem('unavailable', {
    code: 'storage_refused',
    message: `${container.url} cannot be read: ${reply.kind === 'accepted' ? 'its reply is no listing' : reply.message}`,
    remedy: `Check that the container of the datastore ${DEFAULT_DATASTORE} exists.`,
  });
}

/**
 * Throws a Problem if the batch will need storage, and storage refuses us. A manifest is written only once every item
 * has been paid for. The right to read proves nothing, so this writes one empty file, always the same.
 */
export async function checkStorageFor(
  { then, chunk, pack, stages = {} }: Pick<Batch, 'then' | 'chunk' | 'pack' | 'stages'>,
  connection: Connection,
): Promise<void> {
  if (pack || Object.values(stages).some((stage) => stage.pack)) await checkStorageForPacks(connection);
  const writes = (stage: Stage): unknown =>
    stage.chunk ?? referencesIn(stage).some(({ what }) => what === 'manifest' || what === 'failures');
  if (!then && !chunk && !Object.values(stages).some(writes)) return;
  try {
    const blob = within(await openDatastore(connection, DEFAULT_DATASTORE), 'amlherd/write-check');
    const headers = { 'x-ms-blob-type': 'BlockBlob' };
    await callBlob(connection, blob, { method: 'PUT', headers, body: Buffer.alloc(0) });
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const message = `"${chunk ? 'chunk' : then ? 'then' : 'stages'}" needs to write to the workspace's storage. ${error.message}`;
    throw new Problem(error.kind, { code: error.code, message, remedy: error.remedy });
  }
}

/** Without storage nothing could be learned of packed items, though they would run and be paid for. */
async function checkStorageForPacks(connection: Connection): Promise<void> {
  try {
    await checkStorage(connection);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const message = `"pack" needs to read the workspace's storage. ${error.message}`;
    throw new Problem(error.kind, { code: error.code, message, remedy: error.remedy });
  }
}

/** No job has this name, so a service that answers "not found" has let us in. */
const NO_JOB = 'amlherd-doctor';

/** Whether Run History answers. Throws a Problem if it is closed to us. */
export async function checkHistory({ connection }: Workspace): Promise<boolean> {
  const call = { url: `/runs/${NO_JOB}/details` };
  const reply = await new DataPlanes(connection).send('history', call, (each) => connection.send(each));
  return reply.kind !== 'failed' || throwIfClosed(reply, 'Failures will have no causes, and jobs no logs.');
}

/** Whether MLflow answers. Throws a Problem if it is closed to us. */
export async function checkMlflow({ mlflow }: Workspace): Promise<boolean> {
  const reply = await mlflow.run(NO_JOB);
  return reply.kind !== 'failed' || throwIfClosed(reply, 'Metrics that jobs log to it cannot be read.');
}

/**
 * A warning, if the batch's metric will be refused to us. Otherwise its owner would learn of it only when a job ends.
 * It is no reason to refuse the batch, since `retry` can read the values later.
 */
export async function metricRefusal({ metric, pack }: Batch, workspace: Workspace): Promise<string | undefined> {
  // A file is read from storage, as a packed item's log is. A job's log is found through Run History.
  if (!metric || metric.file || (pack && metric.regex)) return undefined;
  try {
    await (metric.regex === undefined ? checkMlflow : checkHistory)(workspace);
    return undefined;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (error.code !== 'forbidden') return undefined;
    return `The jobs will run, but cannot be ranked by ${metric.name}. ${error.message} ${error.remedy}`;
  }
}

function throwIfClosed({ why, message, remedy }: Failed, consequence: string): false {
  if (why === 'server' || why === 'throttled') return false;
  throw new Problem('unavailable', { code: why, message: `${message.replace(/\.?$/, '.')} ${consequence}`, remedy });
}
