import type { Workspace } from '../azureml/workspace.ts';
import type { Catalog } from '../batches/catalog/catalog.ts';
import type { Herd } from '../batches/herd.ts';
import type { Uploaded, UploadOptions } from '../batches/intake/check-and-upload.ts';
import type { WorkspaceId } from '../core/base/workspace-id.ts';
import type { Batch } from '../core/batch/batch.ts';
import type { Job } from '../core/job/job.ts';
import type { Summary } from '../core/views/types.ts';

/** Where batches are kept and driven. Every command works through this, and none asks what is behind it. */
export interface Backend {
  herd: Herd;
  catalog(): Promise<Catalog>;
  /** How long a follower waits between refreshes, at the least. */
  leastPauseMs?: number | undefined;
  /** Checks the workspace and uploads the batch's local files. No batch is stored. */
  upload(batch: Batch, options?: UploadOptions): Promise<Uploaded>;
  /** A way into a batch's workspace with the user's own credential, for reading only. */
  view(workspace: WorkspaceId): Promise<Workspace>;
  /** The job with paths on disk for the addresses that mean nothing outside its local workspace. */
  withPortablePaths?(job: Job, workspace: WorkspaceId): Promise<Job>;
  /** A command that follows an unfinished batch calls this each time round. */
  keepDriven(summary: Summary): Promise<unknown>;
  /** Whether the batch moves without this process. */
  isDriven(summary: Summary): Promise<boolean>;
  /** In words for `waitingOn`, if the batch waits on another process that drives it, and not on Azure. */
  waitingOnDriver?(summary: Summary): Promise<string | undefined>;
  /** What becomes of an unfinished batch when this command ends, in words. */
  whatGoesOn(summary: Summary): string;
  /** Lets go of every batch, and ends the local processes. It may be called again. */
  close(): Promise<void>;
}
