// The herd as a command sees it: a local item's files are paths on disk, and all but summaries loads on first use.
import { withStudioLinks } from '../../azureml/studio.ts';
import type { Herd } from '../../batches/herd.ts';
import type { Reader } from '../../batches/queries/reader.ts';
import { summariesOf } from '../../batches/queries/summaries.ts';
import type { Head } from '../../core/state/head.ts';
import type { ItemView } from '../../core/views/types.ts';
import { findHead } from '../../engine/heads/lookup.ts';
import type { Services } from '../../engine/services.ts';
import { skipUnreadable } from '../../ledger/unreadable.ts';
import { removeIfLast } from './batch-folders.ts';
import { isLocalWorkspace, type LocalFolders } from './folders.ts';
import { outputPathsIn } from './output-paths.ts';
import { sweepInPassing } from './sweep-in-passing.ts';

interface Parts {
  folders: LocalFolders;
  /** A way into a workspace that starts none of its jobs. */
  view: Services['connect'];
  start: Herd['start'];
  armEndpoint: string | undefined;
}

export function embeddedHerd(services: Services, { folders, view, start, armEndpoint }: Parts): Herd {
  const { ledger, caller } = services;
  const summaries = summariesOf(ledger, caller);
  const loadReader = async (): Promise<Reader> =>
    (await import('../../batches/queries/reader.ts')).readerOf(ledger, caller);
  const find = (batch: string): Promise<Head> => findHead(ledger, batch, caller);
  const load = async (changes: Partial<Services> = {}): Promise<Herd> =>
    (await import('../../batches/herd.ts')).herdOf({ ...services, ...changes });
  const locator = ({ workspace }: Pick<Head, 'workspace'>): ((item: ItemView) => ItemView) =>
    isLocalWorkspace(workspace)
      ? outputPathsIn(folders.pathOf(workspace))
      : (item) => withStudioLinks(item, workspace, armEndpoint);
  let sweep: Promise<void> | undefined;

  return {
    ...summaries,
    start,
    async get(batch) {
      const summary = await summaries.get(batch);
      const { workspace, best, stages, then } = summary;
      return {
        ...summary,
        best: best && locator(summary)(best),
        stages: stages?.map((stage) => ({ ...stage, best: stage.best && locator(summary)(stage.best) })),
        then: then && isLocalWorkspace(workspace) ? outputPathsIn(folders.pathOf(workspace))(then) : then,
      };
    },
    item: async (batch, item) => locator(await find(batch))(await (await loadReader()).item(batch, item)),
    async items(batch, query) {
      const slice = await (await loadReader()).items(batch, query);
      return { ...slice, value: slice.value.map(locator(await find(batch))) };
    },
    job: async (...args) => (await load()).job(...args),
    log: async (...args) => (await load({ connect: view })).log(...args),
    cancel: async (...args) => (await load()).cancel(...args),
    pause: async (...args) => (await load()).pause(...args),
    resume: async (...args) => (await load()).resume(...args),
    retry: async (...args) => (await load()).retry(...args),
    update: async (...args) => (await load()).update(...args),
    /** A local workspace goes with the record and all the jobs of the last batch in it. */
    async delete(batch, request = {}) {
      const head = await find(batch).catch(skipUnreadable);
      if (!head) return (await load()).delete(batch, request);
      if (!request.dryRun) {
        // Each delete leaves a tombstone, so a sweep for each of many would cost the square of their number.
        sweep ??= sweepInPassing(services, head.workspace);
        await sweep;
      }
      const deletion = await (await load()).delete(head.id, request);
      const isWhole = deletion.record && request.jobs && !request.jobs.states && !request.jobs.names;
      if (!request.dryRun && isWhole && isLocalWorkspace(head.workspace)) await removeIfLast(ledger, folders, head);
      return deletion;
    },
  };
}
