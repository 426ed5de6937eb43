import { readBatchFile } from '../client/batch-file.ts';
import type { Session } from '../client/session.ts';
import type { Batch } from '../core/batch/batch.ts';
import { SERVICE_WORKSPACE } from '../hosting/service-workspace.ts';
import { parseBatch } from '../spec/read-batch.ts';
import { upload } from './following/start.ts';

/** A file as the service will keep it: its code uploaded to where the service runs, and held to the service's rules. */
export async function readForService(
  session: Session,
  file: string,
  set: Record<string, string> | undefined,
): Promise<Batch> {
  const { local, isRemote } = session.settings;
  const uploaded = await upload(
    session,
    await readBatchFile(session, file, { set }),
    local && !isRemote ? SERVICE_WORKSPACE : undefined,
  );
  return parseBatch(uploaded.batch);
}
