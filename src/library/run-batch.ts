import { readBatchFile } from '../client/batch-file.ts';
import { drive, startOrJoin } from '../client/drive.ts';
import { allOf } from '../client/pages.ts';
import { Session } from '../client/session.ts';
import type { ItemView, Summary } from '../core/views/types.ts';
import type { ProjectFlags } from '../settings/project.ts';
import { clean } from '../support/printable.ts';
import type { BatchFile } from './batch-file.ts';

/** What is left out comes from the variables and the project's settings, as for the command line. */
export interface RunOptions extends ProjectFlags {
  /** Runs the jobs' commands on this machine. */
  local?: boolean;
  /** As `--set`: values by a dotted path into the batch, or by the name of a parameter or an input. */
  set?: Record<string, string>;
  /** The same key always stands for the same batch, even after it has finished. */
  key?: string;
  /** Called when the batch has started, whenever its summary changes, and when it has ended. */
  onProgress?(summary: Summary): unknown;
  /** Called with each doubt about the batch, before it starts. By default they go to standard error. */
  onWarning?(message: string): void;
  /** Stops following, as Ctrl-C does. The batch is not canceled: the same call goes on with it. */
  signal?: AbortSignal;
}

export interface BatchResult extends Summary {
  /** Best first if the batch has a metric, else in order. */
  items: ItemView[];
}

const say = (message: string): void => void process.stderr.write(`${clean(message)}\n`);

export async function run(batch: string | BatchFile, options: RunOptions): Promise<BatchResult> {
  const { signal = new AbortController().signal, local, subscription, resourceGroup, workspace, settings } = options;
  signal.throwIfAborted();
  const warn = options.onWarning ?? ((message) => say(`warning: ${message}`));
  const session = new Session(signal, { warn, prompt: say });
  session.flags = { local, subscription, resourceGroup, workspace, settings };
  try {
    return await runIn(session, batch, options);
  } finally {
    await session.close();
  }
}

async function runIn(session: Session, source: string | BatchFile, options: RunOptions): Promise<BatchResult> {
  const { set, key, onProgress } = options;
  const onWarning = session.voice.warn;
  const signal = session.interrupted;
  const batch = await readBatchFile(session, source, { set, onWarning });
  const backend = await session.backend();
  const uploaded = await backend.upload(batch, { onWarning, onProgress: () => signal.throwIfAborted() });
  signal.throwIfAborted();

  let told = '';
  const onSummary = async (summary: Summary): Promise<void> => {
    const text = JSON.stringify(summary);
    // A copy, since the caller may keep or change it.
    if (text !== told) await onProgress?.(JSON.parse(text));
    told = text;
  };
  const summary = await drive(backend, await startOrJoin(backend, uploaded, key), { signal, onSummary });
  return { ...summary, items: await allOf((cursor) => backend.herd.items(summary.id, { order: 'rank', cursor })) };
}
