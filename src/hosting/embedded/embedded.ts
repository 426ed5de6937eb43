/**
 * amlherd with nothing deployed: the ledger is a folder or a container, and batches are driven by whoever follows them.
 *
 * Of a batch's followers, the one that owns it runs the host, and for a local batch its workspace too. The others only
 * read and write the ledger. Whatever is slow to load is loaded on first use, so that `status` starts fast.
 */

import { join } from 'node:path';
import type { Person } from '../../azureml/auth/credential.ts';
import { connector, type Variables, workspaceNamedBy } from '../../azureml/connector.ts';
import { studioOf } from '../../azureml/studio.ts';
import type { Workspace } from '../../azureml/workspace.ts';
import type { Catalog } from '../../batches/catalog/catalog.ts';
import type { Herd } from '../../batches/herd.ts';
import type { Uploaded, UploadOptions } from '../../batches/intake/check-and-upload.ts';
import { parseCaps } from '../../core/admission/caps.ts';
import { parseSites } from '../../core/base/site.ts';
import type { WorkspaceId } from '../../core/base/workspace-id.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { parseKeep } from '../../core/batch/keep.ts';
import { parsePrices } from '../../core/batch/prices.ts';
import type { Job } from '../../core/job/job.ts';
import { isFinished, type Summary } from '../../core/views/types.ts';
import type { Mounts } from '../../emulator/runner/mounts.ts';
import type { SecretSource } from '../../emulator/runner/vault.ts';
import type { Services } from '../../engine/services.ts';
import { Ledger } from '../../ledger/ledger.ts';
import { FileStore } from '../../ledger/stores/file-store.ts';
import { systemClock } from '../../support/clock.ts';
import { secureRandom } from '../../support/random.ts';
import { type Machine, Ownership } from '../ownership/ownership.ts';
import { waitingOnLessee } from '../ownership/standstill.ts';
import { SERVICE_WORKSPACE } from '../service-workspace.ts';
import { channelsFrom } from '../webhooks/channels.ts';
import { isLocalWorkspace, LocalFolders, type Rehearsal } from './folders.ts';
import type { Following } from './following.ts';
import { embeddedHerd } from './herd.ts';
import type { Intake } from './intake.ts';
import { withInputPaths } from './output-paths.ts';
import { callersSecrets, offeredSecrets, requireSecrets } from './secrets.ts';
import { sharedLedger } from './shared-ledger.ts';

export interface EmbeddedOptions extends Rehearsal {
  home: string;
  /** New batches run on this machine, each in a workspace of its own. */
  local: boolean;
  /** The folders that stand in for datastores there. */
  mounts?: Mounts | undefined;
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
  readonly folders: LocalFolders;
  /** Every read of a container is a request, and is paid for. */
  readonly leastPauseMs: number | undefined;
  readonly #options: EmbeddedOptions;
  readonly #machine: Machine;
  #ownership: Ownership | undefined;
  #intake: Intake | undefined;
  #following: Following | undefined;

  constructor(options: EmbeddedOptions) {
    const { home, variables, faults, slots, token, warn } = options;
    const connect = connector(variables, options.person);
    const shared = options.ledger ?? sharedLedger(variables, options.person);
    this.leastPauseMs = shared && 500;
    const secretsOf = ({ name }: WorkspaceId): SecretSource =>
      options.isService || name === SERVICE_WORKSPACE.name ? offeredSecrets(variables) : callersSecrets(variables);
    this.#options = options;
    const wasCanceled = async (job: string): Promise<boolean> =>
      (await import('./canceled-jobs.ts')).wasCanceled(this.services.ledger, job);
    this.folders = new LocalFolders(join(home, 'workspaces'), { faults, slots, token, wasCanceled }, secretsOf);
    this.services = {
      ledger: shared ?? new Ledger(new FileStore(join(home, 'ledger'))),
      caller: options.owner,
      isService: options.isService,
      clock: systemClock,
      random: secureRandom,
      caps: parseCaps(variables.AMLHERD_CAPS),
      prices: parsePrices(variables),
      keepMs: parseKeep(variables.AMLHERD_KEEP),
      defaultWorkspace: () => workspaceNamedBy(variables),
      workspaces: options.isService ? parseSites(variables.AMLHERD_WORKSPACES) : undefined,
      connect: (workspace) => (isLocalWorkspace(workspace) ? this.folders.connect(workspace) : connect(workspace)),
      studio: studioOf(variables.AMLHERD_ARM_ENDPOINT),
      vet(batch, workspace) {
        if (isLocalWorkspace(workspace)) requireSecrets(batch, secretsOf(workspace));
      },
      channels: channelsFrom(variables),
      // There is no queue to send events to.
      publish: async () => {},
    };
    const { services, folders } = this;
    this.#machine = { folders, locks: shared ? undefined : join(home, 'locks'), warn };
    this.herd = embeddedHerd(services, {
      folders,
      view: (workspace) => this.view(workspace),
      start: async (request) => (await this.#loadIntake()).start(request),
      armEndpoint: variables.AMLHERD_ARM_ENDPOINT,
    });
  }

  /** Made on first use, since it draws a name, and a process's first secure random number is slow. */
  get ownership(): Ownership {
    this.#ownership ??= new Ownership(this.services, this.#machine);
    return this.#ownership;
  }

  async upload(batch: Batch, options: UploadOptions = {}): Promise<Uploaded> {
    return (await this.#loadIntake()).upload(batch, options, this.#options.local);
  }

  async catalog(): Promise<Catalog> {
    // What is stored here is for `serve`, which runs all its local batches in one workspace.
    const where = this.#options.local && { defaultWorkspace: () => SERVICE_WORKSPACE };
    return (await import('../../batches/catalog/catalog.ts')).catalogOf({ ...this.services, ...where });
  }

  view(workspace: WorkspaceId): Promise<Workspace> {
    return isLocalWorkspace(workspace) ? this.folders.view(workspace) : this.services.connect(workspace);
  }

  async withPortablePaths(job: Job, workspace: WorkspaceId): Promise<Job> {
    if (!isLocalWorkspace(workspace)) return job;
    return withInputPaths(job, this.folders.pathOf(workspace), (await this.view(workspace)).connection);
  }

  async keepDriven({ id }: Pick<Summary, 'id'>): Promise<Following> {
    const { Following } = await import('./following.ts');
    this.#following ??= new Following(this.services, this.ownership, this.#options.warn);
    const following = this.#following;
    await following.add(id);
    return following;
  }

  /** A silent driver does not count, unless it has a local workspace open and so cannot be replaced. */
  async isDriven(batch: Pick<Summary, 'id' | 'workspace'>): Promise<boolean> {
    const lessee = await this.ownership.lesseeOf(batch);
    return lessee !== undefined && (!lessee.isSilent || isLocalWorkspace(batch.workspace));
  }

  async waitingOnDriver(summary: Summary): Promise<string | undefined> {
    if (isFinished(summary.state) || this.#following?.driverOf(summary.id) === 'this process') return undefined;
    const lessee = await this.ownership.lesseeOf(summary);
    if (!lessee || !(lessee.isSilent || summary.reason)) return undefined;
    const head = await this.services.ledger.heads.read(summary.id);
    return head && waitingOnLessee(head, lessee);
  }

  whatGoesOn({ id, workspace }: Summary): string {
    if (this.#following?.driverOf(id) === 'another') return 'It goes on, driven by another process.';
    return isLocalWorkspace(workspace)
      ? 'Its running jobs stop with this command. They run again when it is resumed, and finished items do not.'
      : 'Its live jobs go on in the workspace. No more are submitted until it is resumed.';
  }

  async close(): Promise<void> {
    const following = this.#following;
    this.#following = undefined;
    try {
      await following?.stop();
    } finally {
      await this.#intake?.removeSpare();
      await this.folders.close();
      await this.#ownership?.releaseAllBut([]);
    }
  }

  async #loadIntake(): Promise<Intake> {
    const { Intake } = await import('./intake.ts');
    this.#intake ??= new Intake(this.services, this.folders, this.#options.mounts ?? {});
    return this.#intake;
  }
}
