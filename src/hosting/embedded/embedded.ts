/**
 * amlherd with nothing deployed: the ledger is a folder or a container, and batches are driven by whoever follows them.
 *
 * Every follower tries the batch's lock each time round. The one that gets it runs the host, and for a local batch its
 * workspace too. The others only read and write the ledger, and one of them takes over when the holder goes.
 * Whatever is slow to load is loaded on first use, so that `status` starts fast.
 */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Person } from '../../azureml/auth/credential.ts';
import { connector, type Variables, workspaceNamedBy } from '../../azureml/connector.ts';
import { studioOf, withStudioLinks } from '../../azureml/studio.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import type { Catalog } from '../../batches/catalog/catalog.ts';
import type { DeleteRequest, Deletion } from '../../batches/control/delete.ts';
import type { Herd } from '../../batches/herd.ts';
import type { Uploaded, UploadOptions } from '../../batches/intake/check-and-upload.ts';
import { type StartRequest, startBatch } from '../../batches/intake/intake.ts';
import { readerOf } from '../../batches/queries/reader.ts';
import { parseCaps } from '../../core/admission/caps.ts';
import { Problem } from '../../core/base/problem.ts';
import { randomText } from '../../core/base/random.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import type { Head } from '../../core/state/head.ts';
import { summarize } from '../../core/views/summary.ts';
import type { ItemView, Summary } from '../../core/views/types.ts';
import type { SecretSource } from '../../emulator/runner/vault.ts';
import { settleGroup } from '../../engine/groups.ts';
import { findHead } from '../../engine/lookup.ts';
import type { Services } from '../../engine/services.ts';
import { announce } from '../../engine/tasks/announce.ts';
import { Ledger, markerName } from '../../ledger/ledger.ts';
import { FileStore } from '../../ledger/stores/file-store.ts';
import { systemClock } from '../../support/clock.ts';
import { digest } from '../../support/digest.ts';
import { secureRandom } from '../../support/random.ts';
import type { Holder } from '../ownership/holder.ts';
import { Leases } from '../ownership/leases.ts';
import { Locks } from '../ownership/locks.ts';
import { SERVICE_WORKSPACE } from '../service-workspace.ts';
import { removeIfLast, workspaceToReuse } from './batch-folders.ts';
import { isLocalWorkspace, LocalFolders, localWorkspace, type Rehearsal } from './folders.ts';
import { withInputPaths, withOutputPaths } from './output-paths.ts';
import { callersSecrets, offeredSecrets, requireSecrets } from './secrets.ts';
import { sharedLedger } from './shared-ledger.ts';

export interface EmbeddedOptions extends Rehearsal {
  home: string;
  /** New batches run on this machine, each in a workspace of its own. */
  local: boolean;
  /** Its batches come from others. */
  isService?: boolean;
  variables: Variables;
  person: Person;
  owner: string | undefined;
  /** One that other machines use too, in place of what the variables name. */
  ledger?: Ledger | undefined;
  warn(message: string): void;
}

export class Embedded {
  readonly services: Services;
  readonly herd: Herd;
  readonly #options: EmbeddedOptions;
  readonly folders: LocalFolders;
  readonly #isShared: boolean;
  readonly #locks: Locks | Leases;
  /** Who had each followed batch's lock, when it was last tried. */
  readonly #drivers = new Map<string, 'this process' | 'another'>();
  #holder: Promise<Holder> | undefined;
  #tending: Promise<void> | undefined;
  /** A workspace that was made for a new batch, while no batch can have pinned it. */
  #spare: WorkspaceId | undefined;

  constructor(options: EmbeddedOptions) {
    const { home, variables, faults, slots, token } = options;
    const connect = connector(variables, options.person);
    const shared = options.ledger ?? sharedLedger(variables, options.person);
    this.#isShared = shared !== undefined;
    const secretsOf = ({ name }: WorkspaceId): SecretSource =>
      options.isService || name === SERVICE_WORKSPACE.name ? offeredSecrets(variables) : callersSecrets(variables);
    this.#options = options;
    this.folders = new LocalFolders(join(home, 'workspaces'), { faults, slots, token }, secretsOf);
    this.services = {
      ledger: shared ?? new Ledger(new FileStore(join(home, 'ledger'))),
      caller: options.owner,
      isService: options.isService,
      clock: systemClock,
      random: secureRandom,
      caps: parseCaps(variables.AMLHERD_CAPS),
      defaultWorkspace: () => workspaceNamedBy(variables),
      connect: (workspace) => (isLocalWorkspace(workspace) ? this.folders.connect(workspace) : connect(workspace)),
      studio: studioOf(variables.AMLHERD_ARM_ENDPOINT),
      vet(batch, workspace) {
        if (isLocalWorkspace(workspace)) requireSecrets(batch, secretsOf(workspace));
      },
      // Nobody listens: whoever cares about an ending is following the batch.
      publish: async () => {},
    };
    this.#locks = shared ? new Leases(this.services) : new Locks(join(home, 'locks'));
    this.herd = this.#assembleHerd();
  }

  /** Every read of a container is a request, and is paid for. */
  get leastPauseMs(): number | undefined {
    return this.#isShared ? 500 : undefined;
  }

  async upload(batch: Batch, options: UploadOptions = {}): Promise<Uploaded> {
    const named =
      options.workspace ??
      (this.#options.local ? await workspaceToReuse(this.services.ledger, this.folders, batch) : this.namedWorkspace());
    const { hashLocalFiles } = await import('../../azureml/assets/upload.ts');
    const { checkAndUpload } = await import('../../batches/intake/check-and-upload.ts');
    // Which local workspace it gets is no part of its content, or two runs of one file would never be one batch.
    const content = digest(await hashLocalFiles(batch), named && !isLocalWorkspace(named) ? named : 'local');
    const workspace = named ?? localWorkspace(`${batch.name.toLowerCase()}-${randomText(secureRandom, 8)}`);
    if (!named) {
      await this.folders.makeSpare(workspace);
      this.#spare = workspace;
    }
    const connected = await this.services.connect(workspace);
    const uploaded = await checkAndUpload(connected, batch, options);
    if (batch.adopt)
      await (await import('../../engine/tasks/prepare.ts')).checkAdoption(this.services, connected, batch);
    return { batch: uploaded, content, workspace };
  }

  async catalog(): Promise<Catalog> {
    return (await import('../../batches/catalog/catalog.ts')).catalogOf(this.services);
  }

  view(workspace: WorkspaceId): Promise<Workspace> {
    return isLocalWorkspace(workspace) ? this.folders.view(workspace) : this.services.connect(workspace);
  }

  async keepDriven({ id }: Summary): Promise<void> {
    const head = await findHead(this.services.ledger, id);
    await this.#drive(head);
    // Whoever followed the batches that it replaces may be gone.
    for (const older of await settleGroup(this.services, head)) await this.#drive(older);
    this.#tending ??= import('../ownership/chores.ts').then((chores) =>
      chores.tendTombstones(this.services, head.workspace),
    );
  }

  async #drive(head: Head): Promise<void> {
    const isOurs = await this.take(head);
    this.#drivers.set(head.id, isOurs ? 'this process' : 'another');
    if (isOurs) {
      this.#holder ??= import('../ownership/holder.ts').then(({ startHolder }) =>
        startHolder(this.services, this.#options.warn),
      );
      await (await this.#holder).drive(head);
    } else if (this.#isShared && head.halt && !isLocalWorkspace(head.workspace)) {
      await (await import('../ownership/chores.ts')).hurryCancels(this.services, head);
    }
  }

  isDriven({ id, workspace }: Summary): Promise<boolean> {
    return isLocalWorkspace(workspace) ? this.folders.isOpen(workspace) : this.#locks.isTaken(id);
  }

  whatGoesOn({ id, workspace }: Summary): string {
    if (this.#drivers.get(id) === 'another') return 'It goes on, driven by another process.';
    return isLocalWorkspace(workspace)
      ? 'Its running jobs stop with this command. They run again when it is resumed, and finished items do not.'
      : 'Its live jobs go on in the workspace. No more are submitted until it is resumed.';
  }

  async close(): Promise<void> {
    (await this.#holder?.catch(() => undefined))?.stop();
    this.#holder = undefined;
    await this.#removeSpare();
    await this.folders.close();
    // The host may not have got as far as this, which takes a finished batch off the list of unfinished ones.
    for (const [id, driver] of this.#drivers) {
      const head = driver === 'this process' ? await this.services.ledger.heads.read(id) : undefined;
      if (!head?.end) continue;
      await announce(this.services, head);
      await this.services.ledger.markers.delete(markerName(id, head.opening.number));
    }
    await this.#locks.releaseAllBut([]);
    this.#drivers.clear();
  }

  #assembleHerd(): Herd {
    const { services } = this;
    const reader = readerOf(services.ledger, services.caller);
    const load = async (changes: Partial<Services> = {}): Promise<Herd> =>
      (await import('../../batches/herd.ts')).herdOf({ ...services, ...changes });
    const view: Services['connect'] = (id) => this.view(id);
    return {
      ...reader,
      get: async (batch) => {
        const summary = await reader.get(batch);
        const { id, workspace, best, then } = summary;
        const isOnDisk = then && isLocalWorkspace(workspace);
        return {
          ...summary,
          best: best && (await this.#locator(id))(best),
          then: isOnDisk ? withOutputPaths(then, this.folders.pathOf(workspace)) : then,
        };
      },
      item: async (batch, item) => (await this.#locator(batch))(await reader.item(batch, item)),
      items: async (batch, query) => {
        const slice = await reader.items(batch, query);
        return { ...slice, value: slice.value.map(await this.#locator(batch)) };
      },
      start: (request) => this.#start(request),
      job: async (batch, item) => {
        const { id, workspace } = await findHead(services.ledger, batch, services.caller);
        const job = await (await load()).job(id, item);
        if (!isLocalWorkspace(workspace)) return job;
        return withInputPaths(job, this.folders.pathOf(workspace), (await view(workspace)).connection);
      },
      log: async (...args) => (await load({ connect: view })).log(...args),
      cancel: async (...args) => (await load()).cancel(...args),
      pause: async (...args) => (await load()).pause(...args),
      resume: async (...args) => (await load()).resume(...args),
      retry: async (...args) => (await load()).retry(...args),
      update: async (...args) => (await load()).update(...args),
      delete: async (batch, request = {}) => this.#delete(await load(), batch, request),
    };
  }

  async #locator(batch: string): Promise<(item: ItemView) => ItemView> {
    const { workspace } = await findHead(this.services.ledger, batch, this.services.caller);
    if (isLocalWorkspace(workspace)) return (item) => withOutputPaths(item, this.folders.pathOf(workspace));
    return (item) => withStudioLinks(item, workspace, this.#options.variables.AMLHERD_ARM_ENDPOINT);
  }

  async #start(request: StartRequest): Promise<Summary> {
    const spare = this.#spare;
    // If we are cut short from here on, a claim may name it.
    this.#spare = undefined;
    if (spare) await this.folders.keep(spare);
    try {
      const { head } = await startBatch(this.services, request);
      if (head.workspace.name !== spare?.name) this.#spare = spare;
      return summarize(head);
    } catch (error) {
      if (error instanceof Problem) this.#spare = spare;
      throw error;
    } finally {
      await this.#removeSpare();
    }
  }

  async #removeSpare(): Promise<void> {
    if (this.#spare) await this.folders.remove(this.#spare);
    this.#spare = undefined;
  }

  /** A local workspace goes with the record and all the jobs of the last batch in it. */
  async #delete(herd: Herd, batch: string, request: DeleteRequest): Promise<Deletion> {
    const { ledger } = this.services;
    const head = await findHead(ledger, batch, this.services.caller);
    const { id, workspace } = head;
    if (!request.dryRun) await (await import('../ownership/chores.ts')).tendTombstones(this.services, workspace);
    const deletion = await herd.delete(id, request);
    const isWhole = deletion.record && request.jobs && !request.jobs.states && !request.jobs.names;
    if (!request.dryRun && isWhole && isLocalWorkspace(workspace)) await removeIfLast(ledger, this.folders, head);
    return deletion;
  }

  namedWorkspace(): WorkspaceId {
    try {
      return this.services.defaultWorkspace();
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const remedy = `${error.remedy}\nOr add --local to run the commands on this machine.`;
      throw new Problem(error.kind, { code: error.code, message: error.message, remedy });
    }
  }

  /** A local batch's lock is that of its workspace, which may hold other batches too. */
  async take({ id, workspace }: Pick<Summary, 'id' | 'workspace'>): Promise<boolean> {
    if (!isLocalWorkspace(workspace)) return this.#locks.take(id);
    // A ledger that others write to must not get their commands run on this machine.
    if (this.#isShared && !(existsSync(this.folders.pathOf(workspace)) && (await this.#locks.take(id)))) return false;
    return Boolean(await this.folders.hold(workspace));
  }

  /** For a process that outlives its batches. */
  releaseAllBut(ids: string[]): Promise<void> {
    return this.#locks.releaseAllBut(ids);
  }
}
