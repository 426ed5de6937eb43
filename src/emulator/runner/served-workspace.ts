import { randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import type { Random } from '../../core/base/random.ts';
import { systemClock } from '../../support/clock.ts';
import { type Faults, NO_FAULTS } from '../model/faults.ts';
import { hasEnded } from '../model/job.ts';
import { Records } from '../model/records.ts';
import type { Inventory } from '../model/service.ts';
import { type Listening, listen } from '../network/socket.ts';
import { assemble, type WorkspaceView } from '../workspace.ts';
import { withoutSecrets } from './command.ts';
import { FolderBlobs } from './folder-blobs.ts';
import type { RealService } from './job-folder.ts';
import { Journal } from './journal.ts';
import { RealRunner } from './real-runner.ts';
import type { SecretSource } from './vault.ts';

export interface ServeOptions extends Inventory {
  /** Holds the jobs, assets and blobs. One process at a time may open it, besides any number that only read. */
  folder: string;
  /** The port to listen on. The default is any free port. */
  port?: number | undefined;
  /** How many commands run at once. The default is the number of cores, and at least 4. */
  slots?: number | undefined;
  faults?: Partial<Faults> | undefined;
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
export type ServedWorkspace = WorkspaceView & Listening;

/** A workspace on a loopback port that really runs its jobs' commands. */
export async function serveWorkspace(options: ServeOptions): Promise<ServedWorkspace> {
  const { port = 0, slots = Math.max(4, availableParallelism()), readOnly = false } = options;
  const folder = resolve(options.folder);
  const journal = new Journal(join(folder, 'journal.jsonl'));
  const records = new Records(systemClock.now, (change) => journal.append(change));
  const follow = (): void => journal.follow((change) => records.replay(change));
  const service: RealService = {
    records,
    blobs: new FolderBlobs(folder),
    workFolder: join(folder, 'work'),
    inherited: withoutSecrets(process.env),
    secrets: options.secrets,
    endpoint: '',
    random: options.random ?? Math.random,
    token: options.token ?? `local-${randomBytes(24).toString('hex')}`,
    inventory: options,
    hooks: {},
    faults: { ...NO_FAULTS, ...options.faults },
  };
  const runner = readOnly ? undefined : new RealRunner(service, slots);
  let isClosed = false;
  const later = (ms: number, action: () => void): void => void setTimeout(() => isClosed || action(), ms).unref();
  const { handle, view } = assemble({ service, runner, catchUp: readOnly ? follow : () => {}, later });

  follow();
  const socket = await listen(handle, systemClock, port);
  service.endpoint = socket.endpoint;
  const close = async (): Promise<void> => {
    isClosed = true;
    await Promise.all([socket.close(), runner?.close()]);
    journal.close();
  };
  try {
    if (runner) journal.openForWriting();
    for (const job of runner ? records.jobs.filter(({ status }) => !hasEnded(status)) : []) {
      if (await options.wasCanceled?.(job.name)) records.advance(job, 'CancelRequested');
    }
    runner?.recover();
  } catch (error) {
    await close();
    throw error;
  }
  return { ...view, endpoint: socket.endpoint, close };
}
