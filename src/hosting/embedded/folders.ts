// Local workspaces, as folders under AMLHERD_HOME. Each has one opener at a time, who alone runs its commands.
// Whichever other workspaces its batches name are served with it, from within its folder.

import { existsSync, readFileSync } from 'node:fs';
import { mkdir, readdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { connector, type Variables } from '../../azureml/connector.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import { Problem } from '../../core/base/problem.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Profile } from '../../emulator/model/faults.ts';
import { WORKSPACE } from '../../emulator/model/identity.ts';
import { type Mounts, readMounts, writeMounts } from '../../emulator/runner/mounts.ts';
import type { ServeOptions } from '../../emulator/runner/served-workspace.ts';
import type { SecretSource } from '../../emulator/runner/vault.ts';
import { systemClock } from '../../support/clock.ts';
import { isLocked, tryLock } from '../../support/lock.ts';

/** No subscription has this id, so a batch that pins it can never be mistaken for one in Azure. */
const LOCAL = 'local';
const ADDRESS_FILE = 'address.json';
/** Marks a workspace that no batch has pinned. */
const SPARE_FILE = 'spare';
const OPENER_WAIT = { tries: 100, ms: 100 };

export const localWorkspace = (name: string): WorkspaceId => ({ subscriptionId: LOCAL, resourceGroup: LOCAL, name });

export const isLocalWorkspace = ({ subscriptionId }: WorkspaceId): boolean => subscriptionId === LOCAL;

interface Address {
  endpoint: string;
  token: string;
}

interface Opened extends Address {
  close(): Promise<void>;
}

export interface Rehearsal {
  faults?: Profile | undefined;
  slots?: number | undefined;
  /** In place of the one that it had, or a random one. */
  token?: string | undefined;
}

/** The variables that point a command at an open workspace. */
export function settingsFor({ endpoint, token }: Address): Variables {
  return {
    AMLHERD_ARM_ENDPOINT: endpoint,
    AMLHERD_ARM_TOKEN: token,
    AMLHERD_SUBSCRIPTION_ID: WORKSPACE.subscriptionId,
    AMLHERD_RESOURCE_GROUP: WORKSPACE.resourceGroup,
    AMLHERD_WORKSPACE: WORKSPACE.name,
  };
}

/** Undefined while another has it open. It keeps its token from one opening to the next, so its clients can go on. */
export async function openFolder(
  folder: string,
  options: Rehearsal & Pick<ServeOptions, 'port' | 'others' | 'secrets' | 'wasCanceled'>,
): Promise<Opened | undefined> {
  const lock = await tryLock(lockOf(folder));
  if (!lock) return undefined;
  let served: Opened | undefined;
  const close = async (): Promise<void> => {
    await served?.close();
    await lock.release();
  };
  try {
    served = await serve({ ...options, folder, token: options.token ?? addressOf(folder)?.token });
    const address = { endpoint: served.endpoint, token: served.token };
    const file = join(folder, ADDRESS_FILE);
    await mkdir(folder, { recursive: true });
    await writeFile(`${file}.new`, JSON.stringify(address), { mode: 0o600 });
    await rename(`${file}.new`, file);
    return { ...address, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The local workspaces that one process uses. */
export class LocalFolders {
  readonly #root: string;
  readonly #options: Rehearsal & Pick<ServeOptions, 'wasCanceled'>;
  readonly #secretsOf: (workspace: WorkspaceId) => SecretSource;
  readonly #opened = new Map<string, Promise<Link | undefined>>();
  readonly #viewed = new Map<string, Promise<Link>>();
  #isClosed = false;

  constructor(
    root: string,
    options: Rehearsal & Pick<ServeOptions, 'wasCanceled'>,
    secretsOf: (workspace: WorkspaceId) => SecretSource,
  ) {
    this.#root = root;
    this.#options = options;
    this.#secretsOf = secretsOf;
  }

  pathOf({ name }: WorkspaceId): string {
    return join(this.#root, name);
  }

  has(workspace: WorkspaceId): boolean {
    return existsSync(this.pathOf(workspace));
  }

  mountsOf(workspace: WorkspaceId): Mounts {
    return readMounts(this.pathOf(workspace));
  }

  isOpen(workspace: WorkspaceId): Promise<boolean> {
    return isLocked(lockOf(this.pathOf(workspace)));
  }

  /** Makes and opens a workspace for a new batch, after clearing away those whose makers died before using them. */
  async makeSpare(workspace: WorkspaceId, mounts: Mounts): Promise<void> {
    const isSpare = (other: WorkspaceId): boolean => existsSync(this.#markOf(other));
    for (const other of (await readdir(this.#root).catch(() => [])).map(localWorkspace).filter(isSpare)) {
      // The mark is read again, since a live maker takes it away before letting go.
      if (!(await this.isOpen(other)) && isSpare(other)) await this.remove(other);
    }
    writeMounts(this.pathOf(workspace), mounts);
    await this.open(workspace);
    await writeFile(this.#markOf(workspace), '');
  }

  /** Call it before any record can name the workspace. */
  keep(workspace: WorkspaceId): Promise<void> {
    return rm(this.#markOf(workspace), { force: true });
  }

  /** Opens it until `close`, unless another process has. Its queued jobs start at once. */
  async open(workspace: WorkspaceId): Promise<Workspace | undefined> {
    // An activity can outlive its host, and must not start jobs that are about to be killed.
    if (this.#isClosed) throw new Error('The local workspaces are closed');
    const open = async (): Promise<Link | undefined> => {
      const opened = await openFolder(this.pathOf(workspace), {
        ...this.#options,
        others: 'any',
        secrets: this.#secretsOf(workspace),
      });
      if (!opened) this.#opened.delete(workspace.name);
      return opened && linkTo(opened);
    };
    return (await remember(this.#opened, workspace.name, open))?.workspace;
  }

  /** For changes: they go through whoever has it open. */
  async connect(workspace: WorkspaceId): Promise<Workspace> {
    const folder = this.pathOf(workspace);
    for (let tries = 0; tries < OPENER_WAIT.tries; tries++) {
      const opened = await this.open(workspace);
      if (opened) return opened;
      const address = addressOf(folder);
      if (address) return clientOf(address);
      await systemClock.sleep(OPENER_WAIT.ms);
    }
    const message = 'Another process has this local workspace open, and gives no address.';
    throw new Problem('unavailable', { code: 'workspace_busy', place: folder, message, remedy: 'Try again.' });
  }

  /** For reading: this starts nothing, and outlasts any opener. */
  async view(workspace: WorkspaceId): Promise<Workspace> {
    const open = async (): Promise<Link> =>
      linkTo(await serve({ folder: this.pathOf(workspace), others: 'any', readOnly: true }));
    return (await remember(this.#viewed, workspace.name, open)).workspace;
  }

  /** With all its jobs, logs and outputs. One that another process has open is left. */
  async remove(workspace: WorkspaceId): Promise<void> {
    const folder = this.pathOf(workspace);
    await (await this.#opened.get(workspace.name)?.catch(() => undefined))?.close();
    this.#opened.delete(workspace.name);
    if (await this.isOpen(workspace)) return;
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
    // Only empty folders go.
    for (const parent of [this.#root, dirname(this.#root)]) await rmdir(parent).catch(() => {});
  }

  /** Kills the commands that this process is running. */
  async close(): Promise<void> {
    this.#isClosed = true;
    const links = [...this.#opened.values(), ...this.#viewed.values()];
    this.#opened.clear();
    this.#viewed.clear();
    await Promise.allSettled(links.map(async (link) => (await link)?.close()));
  }

  #markOf(workspace: WorkspaceId): string {
    return join(this.pathOf(workspace), SPARE_FILE);
  }
}

interface Link {
  workspace: Workspace;
  close(): Promise<void>;
}

const lockOf = (folder: string): string => join(folder, 'lock');

export const clientOf = (address: Address): Promise<Workspace> => connector(settingsFor(address))(WORKSPACE);

const linkTo = async (opened: Opened): Promise<Link> => ({ workspace: await clientOf(opened), close: opened.close });

async function serve(options: ServeOptions): Promise<Opened> {
  const { serveWorkspace } = await import('../../emulator/runner/served-workspace.ts');
  return serveWorkspace(options);
}

function addressOf(folder: string): Address | undefined {
  const file = join(folder, ADDRESS_FILE);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

function remember<T>(known: Map<string, T>, name: string, make: () => T): T {
  const value = known.get(name) ?? make();
  known.set(name, value);
  return value;
}
