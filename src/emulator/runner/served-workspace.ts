import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import type { Random } from '../../core/base/random.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import { systemClock } from '../../support/clock.ts';
import { Cloud } from '../cloud.ts';
import { faultsOf, type Profile } from '../model/faults.ts';
import { identityOf, WORKSPACE } from '../model/identity.ts';
import { hasEnded } from '../model/job.ts';
import { Records } from '../model/records.ts';
import { type Inventory, ownerOf } from '../model/service.ts';
import { type Listening, listen } from '../network/socket.ts';
import type { WorkspaceView } from '../workspace.ts';
import { withoutSecrets } from './command.ts';
import { FolderBlobs } from './folder-blobs.ts';
import type { RealService } from './job-folder.ts';
import { Journal } from './journal.ts';
import { folderOfAccount, noteOther, othersIn } from './other-folders.ts';
import { RealRunner } from './real-runner.ts';
import type { SecretSource } from './vault.ts';

export interface ServeOptions extends Inventory {
  /** Holds the jobs, assets and blobs. One process at a time may open it, besides any number that only read. */
  folder: string;
  /** The port to listen on. The default is any free port. */
  port?: number | undefined;
  /** How many commands run at once, in all the workspaces. The default is the number of cores, and at least 4. */
  slots?: number | undefined;
  faults?: Profile | undefined;
  /** The workspaces beside the first. With `any`, each is there as soon as it is asked for. The default is none. */
  others?: WorkspaceId[] | 'any' | undefined;
  /** The bearer token that the workspace accepts. The default is a random one. */
  token?: string | undefined;
  /**
   * A read-only workspace starts and changes nothing. It shows, as it happens, what the process that has the folder
   * open does.
   */
  readOnly?: boolean | undefined;
  /** What the workspace's Key Vaults hold. The default is nothing. */
  secrets?: SecretSource | undefined;
  /** Whether a job that the last opener left unfinished was canceled while nobody had the workspace open to be told. */
  wasCanceled?: ((job: string) => Promise<boolean>) | undefined;
  /** Decides the faults. */
  random?: Random | undefined;
}

/**
 * Closing a workspace kills every running command. Those jobs fail as if their node was lost; queued ones wait in the
 * folder.
 */
export interface ServedWorkspace extends WorkspaceView, Listening {
  /** The other workspaces that have been opened so far. */
  others: WorkspaceView[];
}

interface Kept {
  service: RealService;
  journal: Journal;
  runner: RealRunner | undefined;
  view: WorkspaceView;
}

/** A workspace on a loopback port, and any others beside it, that really run their jobs' commands. */
export async function serveWorkspace(options: ServeOptions): Promise<ServedWorkspace> {
  const { port = 0, readOnly = false, others = [] } = options;
  const home = resolve(options.folder);
  const slots = pLimit(options.slots ?? Math.max(4, availableParallelism()));
  const token = options.token ?? `local-${randomBytes(24).toString('hex')}`;
  const [inherited, openedAt] = [withoutSecrets(process.env), systemClock.now()];
  const kept: Kept[] = [];
  const peers: RealService[] = [];
  const views: WorkspaceView[] = [];
  let isClosed = false;
  const later = (ms: number, action: () => void): void => void setTimeout(() => isClosed || action(), ms).unref();
  const cloud = new Cloud(others === 'any' ? (id) => beginWriting(load(id)) : undefined);

  function load(id: WorkspaceId): Kept {
    const identity = identityOf(id);
    const folder = folderOfAccount(home, identity.account);
    const journal = new Journal(join(folder, 'journal.jsonl'));
    const records = new Records(systemClock.now, (change) => journal.append(change));
    const follow = (): void => journal.follow((change) => records.replay(change));
    const service: RealService = {
      identity,
      peers,
      records,
      blobs: new FolderBlobs(folder),
      workFolder: join(folder, 'work'),
      inherited,
      secrets: options.secrets,
      endpoint: '',
      random: options.random ?? Math.random,
      token,
      inventory: options,
      hooks: {},
      faults: faultsOf(options.faults ?? {}, id.name),
    };
    follow();
    const runner = readOnly ? undefined : new RealRunner(service, slots);
    const view = cloud.add({ service, runner, catchUp: readOnly ? follow : () => {}, later, openedAt });
    const loaded = { service, journal, runner, view };
    if (peers.push(service) > 1) views.push(view);
    kept.push(loaded);
    return loaded;
  }

  function beginWriting({ service, journal }: Kept): void {
    if (readOnly) return;
    service.endpoint = socket.endpoint;
    journal.openForWriting();
    noteOther(home, service.identity);
  }

  const first = load(WORKSPACE);
  for (const id of others === 'any' ? othersIn(home) : others) {
    if (!ownerOf(first.service, identityOf(id).account)) load(id);
  }
  const socket = await listen(cloud.handle, systemClock, port);
  const close = async (): Promise<void> => {
    isClosed = true;
    await Promise.all([socket.close(), ...kept.map(({ runner }) => runner?.close())]);
    for (const { journal } of kept) journal.close();
  };
  try {
    const stored = readOnly ? [] : [...kept];
    stored.forEach(beginWriting);
    for (const { records } of stored.map(({ service }) => service)) {
      for (const job of records.jobs.filter(({ status }) => !hasEnded(status))) {
        if (await options.wasCanceled?.(job.name)) records.advance(job, 'CancelRequested');
      }
    }
    for (const { runner } of stored) runner?.recover();
  } catch (error) {
    await close();
    throw error;
  }
  return { ...first.view, others: views, endpoint: socket.endpoint, close };
}
