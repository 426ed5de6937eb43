// The storage account that `AzureWebJobsStorage` names, read as the Functions host reads it: a connection string, or
// else a group of settings for an identity. The SDKs are slow to load, so each is loaded when it is first needed.
import type { TokenCredential } from '@azure/identity';
import type { BlobServiceClient } from '@azure/storage-blob';
import type { QueueServiceClient } from '@azure/storage-queue';
import { Problem } from '../core/base/problem.ts';

type Variables = Record<string, string | undefined>;

interface Client<T> {
  new (url: string, credential: TokenCredential): T;
  fromConnectionString(connection: string): T;
}

const SETTING = 'AzureWebJobsStorage';

export const namesStorage = (variables: Variables): boolean =>
  Object.entries(variables).some(
    ([name, value]) => value && name.split('__')[0]?.toLowerCase() === SETTING.toLowerCase(),
  );

export async function blobService(variables: Variables): Promise<BlobServiceClient> {
  return connect((await import('@azure/storage-blob')).BlobServiceClient, 'blob', variables);
}

export async function queueService(variables: Variables): Promise<QueueServiceClient> {
  return connect((await import('@azure/storage-queue')).QueueServiceClient, 'queue', variables);
}

async function connect<T>(client: Client<T>, service: 'blob' | 'queue', variables: Variables): Promise<T> {
  const setting = (suffix: string): string | undefined =>
    Object.entries(variables)
      .find(([name]) => name.toLowerCase() === (SETTING + suffix).toLowerCase())?.[1]
      ?.trim();
  const connection = setting('');
  if (connection) {
    try {
      return client.fromConnectionString(connection);
    } catch {
      throw badSetting('It is not a connection string.');
    }
  }
  const account = setting('__accountName');
  const url = setting(`__${service}ServiceUri`) || (account && `https://${account}.${service}.core.windows.net`);
  if (!url?.startsWith('https://')) throw badSetting(`It names no https address for the ${service} service.`);

  const { DefaultAzureCredential, ManagedIdentityCredential } = await import('@azure/identity');
  if (setting('__credential')?.toLowerCase() !== 'managedidentity')
    return new client(url, new DefaultAzureCredential());
  const [clientId, resourceId] = [setting('__clientId'), setting('__managedIdentityResourceId')];
  return new client(
    url,
    resourceId ? new ManagedIdentityCredential({ resourceId }) : new ManagedIdentityCredential({ clientId }),
  );
}

function badSetting(message: string): Problem {
  const remedy = `Set it to a connection string, or set ${SETTING}__blobServiceUri and ${SETTING}__queueServiceUri.`;
  return new Problem('invalid', { code: 'bad_storage', place: SETTING, message, remedy });
}

/**
 * Throws a Problem for an error of storage. Only the code is kept, since the SDK's errors hold the request and its
 * signature.
 */
export function storageProblem(error: unknown, setting = SETTING): never {
  const { name, code, statusCode } = Object(error) as { name?: string; code?: string; statusCode?: number };
  if (!/RestError|Credential|Authentication/.test(name ?? '')) throw error;
  throw new Problem('unavailable', {
    code: 'storage',
    message: `The storage account could not be reached, or refused us (${code ?? statusCode ?? name}).`,
    remedy: `Check ${setting}, and that this identity may use the account's blobs and queues.`,
  });
}
