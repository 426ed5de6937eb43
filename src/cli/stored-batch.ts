import type { Batch } from '../core/batch.ts';
import { SERVICE_WORKSPACE } from '../local/service-workspace.ts';
import { parseBatch } from '../spec/read-batch.ts';
import { readBatchFile } from './batch-file.ts';
import type { Session } from './session.ts';
import { stage } from './start.ts';

/** A file as the service will keep it: its code uploaded to where the service runs, and held to the service's rules. */
export async function readForService(
  session: Session,
  file: string,
  set: Record<string, string> | undefined,
): Promise<Batch> {
  const { local, isRemote } = session.settings;
  const staged = await stage(
    session,
    await readBatchFile(session, file, { set }),
    local && !isRemote ? SERVICE_WORKSPACE : undefined,
  );
  return parseBatch(staged.batch);
}
