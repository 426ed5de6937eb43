// `AMLHERD_LEDGER`: commands keep their batches in Blob Storage, where any machine can take them up.
import type { BlobServiceClient } from '@azure/storage-blob';
import type { Person } from '../../azureml/auth/credential.ts';
import { signIn, type Variables } from '../../azureml/connector.ts';
import { Problem } from '../../core/base/problem.ts';
import type { Ledger } from '../../ledger/ledger.ts';
import { blobLedger } from '../deployed.ts';

const SETTING = 'AMLHERD_LEDGER';

/** Not the service's: a command that drove one of its batches would end it without sending its event. */
const CONTAINER = 'amlherd-runs';

/** Undefined if none is named. */
export function sharedLedger(variables: Variables, person: Person): Ledger | undefined {
  const account = variables[SETTING]?.trim();
  return account ? blobLedger(() => open(account, variables, person), CONTAINER, SETTING) : undefined;
}

async function open(account: string, variables: Variables, person: Person): Promise<BlobServiceClient> {
  const { BlobServiceClient } = await import('@azure/storage-blob');
  if (/^https:\/\/[\w.-]+\/?$/.test(account)) return new BlobServiceClient(account, await signIn(variables, person));
  try {
    return BlobServiceClient.fromConnectionString(account);
  } catch {
    const remedy = 'Give https://ACCOUNT.blob.core.windows.net, or a connection string.';
    throw new Problem('invalid', { code: 'bad_storage', place: SETTING, message: 'It names no account.', remedy });
  }
}
