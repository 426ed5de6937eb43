import type { Uploaded } from '../../batches/intake/check-and-upload.ts';
import type { Backend } from '../../client/backend.ts';
import { retryIfOver, startOrJoin } from '../../client/drive.ts';
import type { Session } from '../../client/session.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import { clean } from '../../support/printable.ts';
import { closeLive, note, openLive, warn } from '../output.ts';
import { countDone } from '../show/batch.ts';
import { computeLine } from '../show/compute.ts';
import { bytesToWords, figure, plural } from '../show/text.ts';
import { cancelOnExit } from './cancel-on-exit.ts';

/** Uploads the batch's local files, showing how far that has got. */
export async function upload(session: Session, batch: Batch, workspace?: WorkspaceId): Promise<Uploaded> {
  const backend = await session.backend();
  const draw = await openLive();
  draw?.(['Checking the workspace…']);
  session.farewell = () => ['Interrupted. Nothing was submitted.'];
  const uploaded = await backend.upload(batch, {
    workspace,
    onChecked: (computes) => session.settings.local || note(computes.map((each) => `Compute ${computeLine(each)}`)),
    onWarning: warn,
    onProgress: ({ path, sentBytes, totalBytes }) =>
      draw?.([`Uploading ${bytesToWords(sentBytes)} of ${bytesToWords(totalBytes)}  ${clean(path)}`]),
  });
  session.farewell = () => ['Interrupted. The same command goes on from here.'];
  closeLive();
  return uploaded;
}

export interface StartOptions {
  key?: string | undefined;
  /** Run again what did not succeed, if the key's batch has ended or is being ended. */
  retry?: boolean | undefined;
  cancelOnExit?: boolean | undefined;
}

/** Starts the batch, or joins the one that it already is, and says which. */
export async function startOrResume(session: Session, batch: Batch, options: StartOptions): Promise<Summary> {
  const backend = await session.backend();
  const uploaded = await upload(session, batch);
  session.interrupted.throwIfAborted();
  const starting = start(backend, uploaded, options, session.interrupted);
  if (options.cancelOnExit) cancelOnExit(session, starting);
  return starting;
}

async function start(
  backend: Backend,
  uploaded: Uploaded,
  { key, retry }: StartOptions,
  signal: AbortSignal,
): Promise<Summary> {
  const asked = Date.now();
  const summary = await startOrJoin(backend, uploaded, key);
  const { id, state, counts, concurrency, createdAt } = summary;
  const retried = retry && (await retryIfOver(backend, summary, signal));
  if (retried) {
    if (!isFinished(retried.state)) note([`Retrying what did not succeed in ${id}.`]);
    return retried;
  }
  if (isFinished(state)) {
    note([`The key stands for ${id}, which has finished.`]);
  } else if (Date.parse(createdAt) < asked) {
    note([`Resuming ${id}: ${figure(countDone(counts))} of ${plural(counts.total, 'item')} done.`]);
  } else {
    const pace = concurrency < counts.total ? `, ${figure(concurrency)} at a time` : '';
    note([`Started ${id}${counts.total > 0 ? `: ${plural(counts.total, 'item')}${pace}` : ''}.`]);
  }
  return summary;
}
