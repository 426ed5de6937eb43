// Starting a batch from this machine. A local batch gets a workspace before it is stored, and may turn out not to need it.
import type { Uploaded, UploadOptions } from '../../batches/intake/check-and-upload.ts';
import { type StartRequest, startBatch } from '../../batches/intake/intake.ts';
import { Problem } from '../../core/base/problem.ts';
import { randomText } from '../../core/base/random.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { summarize } from '../../core/views/summary.ts';
import type { Summary } from '../../core/views/types.ts';
import { checkChannels } from '../../engine/notices.ts';
import type { Services } from '../../engine/services.ts';
import { digest } from '../../support/digest.ts';
import { workspaceToReuse } from './batch-folders.ts';
import { isLocalWorkspace, type LocalFolders, localWorkspace } from './folders.ts';

export class Intake {
  readonly #services: Services;
  readonly #folders: LocalFolders;
  /** A workspace that was made for a new batch, while no batch can have pinned it. */
  #spare: WorkspaceId | undefined;

  constructor(services: Services, folders: LocalFolders) {
    this.#services = services;
    this.#folders = folders;
  }

  async upload(batch: Batch, options: UploadOptions, isLocal: boolean): Promise<Uploaded> {
    const services = this.#services;
    checkChannels(services, batch);
    const named =
      options.workspace ??
      (isLocal ? await workspaceToReuse(services.ledger, this.#folders, batch) : namedWorkspace(services));
    const { hashLocalFiles } = await import('../../azureml/assets/upload.ts');
    const { checkAndUpload } = await import('../../batches/intake/check-and-upload.ts');
    // Which local workspace it gets is no part of its content, or two runs of one file would never be one batch.
    const content = digest(await hashLocalFiles(batch), named && !isLocalWorkspace(named) ? named : 'local');
    const workspace = named ?? localWorkspace(`${batch.name.toLowerCase()}-${randomText(services.random, 8)}`);
    if (!named) {
      await this.#folders.makeSpare(workspace);
      this.#spare = workspace;
    }
    const connected = await services.connect(workspace);
    const uploaded = await checkAndUpload(connected, batch, options);
    if (batch.adopt) await (await import('../../engine/tasks/prepare.ts')).checkAdoption(services, connected, batch);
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
