// What an identity may do in a workspace, found without changing anything.
import { z } from 'zod';
import { Problem } from '../core/problem.ts';
import { listingCall, readListing } from './blob-listing.ts';
import type { Connection } from './connection.ts';
import { DEFAULT_DATASTORE, openDatastore } from './datastore.ts';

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
  const reply = await connection.send(listingCall(container, 'amlherd-doctor/'));
  if (readListing(reply)) return container.url;
  throw new Problem('unavailable', {
    code: 'storage_refused',
    message: `${container.url} cannot be read: ${reply.kind === 'accepted' ? 'its reply is no listing' : reply.message}`,
    remedy: container.signature
      ? "Check the storage account's firewall. If its keys were changed, run `az ml workspace sync-keys`."
      : "Get the Storage Blob Data Contributor role on the workspace's storage account, and check its firewall.",
  });
}
