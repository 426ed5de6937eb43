// Starting a batch from this machine. A local batch gets a workspace before it is stored, and may turn out not to need it.
import type { Uploaded, UploadOptions } from '../../batches/intake/check-and-upload.ts';
import { type StartRequest, startBatch } from '../../batches/intake/intake.ts';
import { Problem } from '../../core/base/problem.ts';
import { randomText } from '../../core/base/random.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import { allJobs, type Batch } from '../../core/batch/batch.ts';
import { fileFieldsOf } from '../../core/job/file-fields.ts';
import { summarize } from '../../core/views/summary.ts';
import type { Summary } from '../../core/views/types.ts';
import type { Mounts } from '../../emulator/runner/mounts.ts';
import { checkChannels } from '../../engine/notices.ts';
import type { Services } from '../../engine/services.ts';
import { digest } from '../../support/digest.ts';
import { workspaceToReuse } from './batch-folders.ts';
import { isLocalWorkspace, type LocalFolders, localWorkspace } from './folders.ts';

export class Intake {
  readonly #services: Services;
  readonly #folders: LocalFolders;
  readonly #mounts: Mounts;
  /** A workspace that was made for a new batch, while no batch can have pinned it. */
  #spare: WorkspaceId | undefined;

  constructor(services: Services, folders: LocalFolders, mounts: Mounts) {
    this.#mounts = mounts;
    this.#services = services;
    this.#folders = folders;
  }

  async upload(batch: Batch, options: UploadOptions, isLocal: boolean): Promise<Uploaded> {
    const services = this.#services;
    checkChannels(services, batch);
    const named =
      options.workspace ??
      (isLocal
        ? await workspaceToReuse(services.ledger, this.#folders, batch, this.#mounts)
        : namedWorkspace(services));
    const { hashLocalFiles } = await import('../../azureml/assets/upload.ts');
    const { checkAndUpload } = await import('../../batches/intake/check-and-upload.ts');
    // Which local workspace it gets is no part of its content, or two runs of one file would never be one batch.
    const mounts = named && isLocalWorkspace(named) ? this.#folders.mountsOf(named) : this.#mounts;
    const place = named && !isLocalWorkspace(named) ? named : 'local';
    const content = digest(await hashLocalFiles(batch), place, ...Object.entries(mounts).sort());
    if (!named) refuseStoredCode(batch);
    const workspace = named ?? localWorkspace(`${batch.name.toLowerCase()}-${randomText(services.random, 8)}`);
    if (!named) {
      await this.#folders.makeSpare(workspace, mounts);
      this.#spare = workspace;
    }
    const connected = await services.connect(workspace);
    const uploaded = await checkAndUpload(connected, batch, options);
    if (batch.adopt ?? batch.stages)
      await (await import('../../engine/tasks/prepare.ts')).checkAdoption(services, connected, batch);
    return { batch: uploaded, content, workspace };
  }

  async start(request: StartRequest): Promise<Summary> {
    const spare = this.#spare;
    // If we are cut short from here on, a claim may name it.
    this.#spare = undefined;
    if (spare) await this.#folders.keep(spare);
    try {
      const { head } = await startBatch(this.#services, request);
      if (head.workspace.name !== spare?.name) this.#spare = spare;
      return summarize(head);
    } catch (error) {
      if (error instanceof Problem) this.#spare = spare;
      throw error;
    } finally {
      await this.removeSpare();
    }
  }

  async removeSpare(): Promise<void> {
    if (this.#spare) await this.#folders.remove(this.#spare);
    this.#spare = undefined;
  }
}

/** A new local workspace has no code but what is uploaded to it. The file from `results --job` names code in Azure. */
function refuseStoredCode(batch: Batch): void {
  const fields = allJobs(batch).flatMap((job) => [...fileFieldsOf(job)]);
  if (!fields.some(({ kind, holder, key }) => kind === 'code' && /\/codes\/.+\/versions\//.test(`${holder[key]}`)))
    return;
  throw new Problem('invalid', {
    code: 'code_elsewhere',
    place: '--local',
    message: "The job's code is stored in another workspace, which the local one cannot reach.",
    remedy: 'To run an item of a batch here, use `amlherd repro BATCH ITEM`. Or name a folder: --set code=FOLDER.',
  });
}

/** The workspace in Azure that the settings name. */
export function namedWorkspace(services: Services): WorkspaceId {
  try {
    return services.defaultWorkspace();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const remedy = `${error.remedy}\nOr add --local to run the commands on this machine.`;
    throw new Problem(error.kind, { code: error.code, message: error.message, remedy });
  }
}
