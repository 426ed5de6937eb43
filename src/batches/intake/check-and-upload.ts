// Gets a batch that was read from a file ready to be sent. It runs where the files are, with the caller's own credential.

import { resolveReferences } from '../../azureml/assets/references.ts';
import { type UploadProgress, uploadLocalFiles } from '../../azureml/assets/upload.ts';
import { checkStorageFor, metricRefusal } from '../../azureml/checks/access.ts';
import type { Compute } from '../../azureml/checks/lookups.ts';
import { OtherSites, surveyAll } from '../../azureml/sites/sites.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { Problem } from '../../core/base/problem.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { partsOf } from '../../core/batch/stages.ts';
import { withSettledSites } from '../../core/batch/targets.ts';
import { warnOfRows } from '../../engine/specs/rows.ts';
import { writtenFormOf } from '../../spec/batch/settle-stages.ts';
import { placeOf } from '../../spec/document/places.ts';
import { asText } from '../../spec/document/scalars.ts';
import type { StartRequest } from './intake.ts';

export interface UploadOptions {
  /** The workspace of the batch that this one corrects. By default, where new batches run. */
  workspace?: WorkspaceId | undefined;
  /** The batch will run with another credential and on another network, where storage may answer otherwise. */
  runsElsewhere?: boolean | undefined;
  onChecked?: ((computes: Compute[]) => void) | undefined;
  onWarning?: ((message: string) => void) | undefined;
  onProgress?: ((progress: UploadProgress) => void) | undefined;
}

export type Uploaded = Pick<StartRequest, 'batch' | 'content' | 'workspace'>;

/** Uploads the batch's local files. Throws a Problem if the workspace, or anything that the batch names, is missing. */
export async function checkAndUpload(workspace: Workspace, written: Batch, options: UploadOptions): Promise<Batch> {
  const { batch, others, computes } = await checkComputes(workspace, written);
  options.onChecked?.(computes);
  for (const { name, leftOut } of computes)
    if (leftOut) options.onWarning?.(`The target ${name} is left out. ${leftOut}`);
  if (!options.runsElsewhere) await checkStorageFor(batch, workspace.connection).then(() => others.checkStorage());
  if (!options.runsElsewhere && options.onWarning) {
    await warnOfRows(workspace.connection, batch, options.onWarning);
    for (const part of partsOf(batch)) {
      const refusal = await metricRefusal(part, workspace);
      if (refusal) options.onWarning(refusal);
    }
  }
  const uploaded = await uploadLocalFiles(batch, workspace.connection, options.onProgress);
  await others.each(({ connection }) => uploadLocalFiles(batch, connection, options.onProgress));
  await others.resolve(uploaded, await resolveReferences(uploaded, workspace.connection));
  for (const [site, { message }] of others.silent)
    options.onWarning?.(`The workspace ${site} does not answer, and gets no jobs until it does. ${message}`);
  for (const warning of others.warnings) options.onWarning?.(warning);
  return uploaded;
}

/** The same checks, for a batch with nothing to upload. */
export async function checkIn(workspace: Workspace, written: Batch): Promise<Compute[]> {
  const { batch, others, computes } = await checkComputes(workspace, written);
  await checkStorageFor(batch, workspace.connection);
  await others.resolve(batch, await resolveReferences(batch, workspace.connection));
  return computes;
}

async function checkComputes(
  workspace: Workspace,
  written: Batch,
): Promise<{ batch: Batch; others: OtherSites; computes: Compute[] }> {
  const batch = withSettledSites(written, workspace.connection.workspace);
  await workspace.check();
  const others = new OtherSites(workspace, batch);
  const { computes } = await surveyAll(batch, workspace, others).catch((error) => throwWithLine(written, error));
  return { batch, others, computes };
}

/** The workspace says only which name it lacks. Among many stages, the user needs the line. */
function throwWithLine({ stages }: Batch, error: unknown): never {
  const written = stages && writtenFormOf.get(stages);
  if (!written || !(error instanceof Problem) || !error.place) throw error;
  const bare = (name: string): string => name.replace(/^azureml:/, '');
  const path = pathToText(written, (text) => bare(text) === bare(error.place ?? ''));
  const { kind, code, message, remedy } = error;
  throw new Problem(kind, { code, message, remedy, place: (path && placeOf(written, path)) ?? error.place });
}

function pathToText(node: unknown, test: (text: string) => boolean): string[] | undefined {
  if (typeof node !== 'object' || node === null) return test(String(asText(node))) ? [] : undefined;
  for (const [key, each] of Object.entries(node)) {
    const path = key === 'needs' ? undefined : pathToText(each, test);
    if (path) return [key, ...path];
  }
  return undefined;
}
